/* Faults, limits, terminals and the other sources that a siginfo only hints at. */
#include "probes/ptrace/kernel_origin.h"

#include "probes/ptrace/pids.h"

#include <linux/major.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* An orphaned group gets SIGCONT with its SIGHUP, so its members were stopped a moment ago. */
#define JUST_NOW_NS (5 * NS_PER_S)

#define CALL_INSTRUCTION_SIZE 2

/* A handler that could not be entered leaves the thread where its signal found it. */
static bool frame_failed(const struct thread *thread)
{
	const struct handling *last = &thread->handling;
	const struct machine *machine = &thread->machine;

	/* A general protection fault whose handler returns comes again in just the same way. */
	return last->fresh && !last->protection_fault && last->sp == machine->sp &&
	       (last->ip == machine->ip || last->ip == machine->ip + CALL_INSTRUCTION_SIZE);
}

static void fault_describe(struct thread *thread, const siginfo_t *info, struct event *event)
{
	const struct machine *machine = &thread->machine;

	event->signal.scope = SCOPE_THREAD;
	event->signal.sender_tid = thread->tid;
	if (info->si_code != SI_KERNEL) {
		event->signal.address = (uintptr_t)info->si_addr;
		if (info->si_signo == SIGSEGV || info->si_signo == SIGBUS)
			proc_emit_region(thread->process->pid, thread->tid, event->signal.address,
					 tracer_sink(thread->process->tracer));
	} else if (info->si_signo == SIGSEGV &&
		   (frame_failed(thread) || strstr(machine_call_name(machine), "sigreturn"))) {
		event->via = VIA_SIGNAL_FRAME;
	} else if (machine->call >= 0) {
		event->via = VIA_KERNEL;
	}
}

static bool limit_is_set(pid_t pid, int resource)
{
	struct rlimit limit;

	return prlimit(pid, resource, NULL, &limit) < 0 || limit.rlim_cur != RLIM_INFINITY;
}

/* -1 where either could have sent the SIGXCPU. */
static int exceeded_time_limit(const struct thread *thread)
{
	int policy = sched_getscheduler(thread->tid) & ~SCHED_RESET_ON_FORK;

	if (!limit_is_set(thread->tid, RLIMIT_CPU))
		return RLIMIT_RTTIME;
	return limit_is_set(thread->tid, RLIMIT_RTTIME) &&
			       (policy == SCHED_FIFO || policy == SCHED_RR)
		       ? -1
		       : RLIMIT_CPU;
}

static char *terminal_name(struct process *process)
{
	struct proc_status status;

	/* A hang-up has taken the terminal away by now, and then the last one known is meant. */
	if (proc_status_read(process->pid, &status))
		process_learn(process, &status);

	dev_t device = process->terminal;

	if (major(device) == UNIX98_PTY_SLAVE_MAJOR)
		return g_strdup_printf("/dev/pts/%u", minor(device));

	g_autofree char *link =
		g_strdup_printf("/sys/dev/char/%u:%u", major(device), minor(device));
	g_autofree char *target = g_file_read_link(link, NULL);

	return target ? g_strconcat("/dev", strrchr(target, '/'), NULL) : NULL;
}

/* A group is hung up on when its terminal or session ends, or when it is orphaned while stopped. */
static void hangup_describe(struct process *process, struct event *event)
{
	const struct tracer *tracer = process->tracer;
	g_autoptr(GList) processes = tracer_processes(tracer);
	const struct bereavement *latest = NULL;
	pid_t group = getpgid(process->pid);
	bool stopped = false;

	for (GList *link = processes; link; link = link->next) {
		const struct process *member = link->data;
		const struct bereavement *loss = &member->bereavement;

		if (getpgid(member->pid) != group)
			continue;
		stopped |= member->stopped_time && member->stopped_time > tracer->now - JUST_NOW_NS;
		if (loss->parent && loss->time > tracer->now - JUST_NOW_NS &&
		    (!latest || loss->time > latest->time))
			latest = loss;
	}
	if (stopped && getsid(process->pid) != process->pid) {
		event->via = VIA_ORPHANED_GROUP;
		event->signal.scope = SCOPE_GROUP;
		event->signal.sender = latest ? identity_ref(latest->parent) : NULL;
	} else if (process->terminal || !process->attached) {
		event->via = VIA_TERMINAL;
	}
}

void kernel_origin_find(struct thread *thread, const siginfo_t *info, struct event *event)
{
	struct process *process = thread->process;
	struct signal_event *signal = &event->signal;

	if (info->si_signo == SIGHUP && info->si_code == SI_KERNEL)
		hangup_describe(process, event);

	switch (event->via) {
	case VIA_FAULT:
		fault_describe(thread, info, event);
		break;
	case VIA_POSIX_TIMER:
		signal->timer = info->si_timerid;
		break;
	case VIA_DESCRIPTOR:
		signal->fd = info->si_code == SI_KERNEL ? -1 : info->si_fd;
		break;
	case VIA_CHILD:
		signal->sender = sender_identify(process, info->si_pid, info->si_uid, false);
		break;
	case VIA_LIMIT:
		signal->resource = exceeded_time_limit(thread);
		break;
	case VIA_TERMINAL:
		signal->object = terminal_name(process);
		break;
	case VIA_SECCOMP:
		signal->scope = SCOPE_THREAD;
		signal->sender_tid = thread->tid;
		signal->syscall = syscall_name(info->si_arch, info->si_syscall);
		break;
	case VIA_PERF_TRAP:
		signal->scope = SCOPE_THREAD;
		break;
	default:
		break;
	}
}
