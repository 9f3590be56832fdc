/* Tells the true origin of a delivered signal from its look-alikes. */
#include "probes/ptrace/origin.h"

#include "probes/ptrace/capture.h"
#include "probes/ptrace/kernel_origin.h"
#include "probes/ptrace/pids.h"
#include "probes/ptrace/sends.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* What /proc shows for a thread that a filter has killed, from Linux 5.17. */
#define SECCOMP_MODE_DEAD 3

static bool in_send(const struct thread *thread)
{
	const struct watched_call *call =
		watched_call_find(thread->machine.arch, thread->machine.call);

	return call && via_is_send(call->via);
}

/* The descriptor that the present call writes to, or -1. */
static int written_descriptor(const struct machine *machine)
{
	static const char *const first[] = { "write",     "writev",      "pwrite64", "pwritev",
					     "pwritev2",  "sendto",      "sendmsg",  "sendmmsg",
					     "sendfile",  "sendfile64",  "vmsplice", "ftruncate",
					     "fallocate", "ftruncate64", NULL };
	const char *name = machine_call_name(machine);

	if (g_strv_contains(first, name))
		return machine->arguments[0];
	if (g_str_equal(name, "splice") || g_str_equal(name, "copy_file_range"))
		return machine->arguments[2];
	return g_str_equal(name, "tee") ? (int)machine->arguments[1] : -1;
}

/* The kernel sends SIGPIPE and SIGXFSZ in the writer's own name, as if by kill. */
static bool failed_write_find(struct thread *thread, const siginfo_t *info, struct event *event)
{
	struct process *process = thread->process;
	const struct machine *machine = &thread->machine;
	bool pipe = info->si_signo == SIGPIPE;

	if ((!pipe && info->si_signo != SIGXFSZ) || info->si_code != SI_USER ||
	    info->si_pid != pid_as_seen(process, process) || in_send(thread))
		return false;

	int fd = written_descriptor(machine);
	bool failed = machine->call >= 0 && machine->result == (pipe ? -EPIPE : -EFBIG);

	/* A write that got some way returns its count, and a blocked signal comes later. */
	if (!failed && fd < 0 && !process->tracer->full) {
		event->via = VIA_UNKNOWN;
		return true;
	}
	if (!failed && send_claim(process, info->si_signo, info->si_code, info->si_pid)) {
		event->via = VIA_KILL;
		return true;
	}
	event->via = pipe ? VIA_PIPE : VIA_LIMIT;
	event->signal.scope = SCOPE_THREAD;
	event->signal.sender = identity_ref(process_identity(process));
	if (!pipe)
		event->signal.resource = RLIMIT_FSIZE;
	if (failed || fd >= 0) {
		event->signal.sender_tid = thread->tid;
		event->signal.syscall = machine_call_name(machine);
		event->signal.fd = fd;
	}
	return true;
}

/* The parent-death signal, too, looks like a kill: by the parent. */
static bool parent_death_find(struct process *process, const siginfo_t *info, struct event *event)
{
	struct bereavement *loss = &process->bereavement;
	struct proc_status status;

	if (info->si_code != SI_USER)
		return false;
	if (loss->parent && loss->signals & SIGNAL_BIT(info->si_signo) &&
	    (info->si_pid == loss->parent->pid || info->si_pid == loss->parent->inner_pid)) {
		event->via = loss->certain ? VIA_PARENT_DEATH : VIA_UNKNOWN;
		event->signal.sender = identity_ref(loss->parent);
		event->signal.sender_tid = loss->parent_tid;
		loss->signals = 0;
		return true;
	}
	/* An untraced parent that is gone may as well have called kill just before. */
	bool possible = process->parent_death_signo == info->si_signo || !process->tracer->full ||
			process->attached;

	if (!possible || loss->parent || info->si_pid != process->parent ||
	    !proc_status_read(process->pid, &status) || status.parent == process->parent)
		return false;
	event->via = VIA_UNKNOWN;
	event->signal.sender = sender_identify(process, info->si_pid, info->si_uid, false);
	return true;
}

/* Whether the signal may have been blocked, or its process stopped, until just now. */
static bool may_have_waited(const struct thread *thread, int signo)
{
	const struct process *process = thread->process;
	uint64_t usual_mask = UINT64_MAX;

	if (process->stopped_time > process->tracer->now - NS_PER_S ||
	    g_str_has_suffix(machine_call_name(&thread->machine), "sigprocmask"))
		return true;
	if (thread->machine.call < 0 || thread->machine.result >= 0)
		return false;
	/* In a call such as ppoll or sigsuspend, this gives the mask that will be restored. */
	ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(usual_mask), &usual_mask);
	return usual_mask & SIGNAL_BIT(signo);
}

static void sender_find(struct thread *thread, const siginfo_t *info, struct event *event)
{
	struct process *process = thread->process;
	bool deferred = event->signal.blocked || may_have_waited(thread, info->si_signo);

	event->signal.sender = sender_identify(process, info->si_pid, info->si_uid, deferred);
	if (event->signal.sender && event->signal.sender->pid == process->pid && in_send(thread))
		event->signal.sender_tid = thread->tid;
}

/* Returns false if the signal has been announced. */
static bool origin_find(struct thread *thread, const siginfo_t *info, struct event *event)
{
	struct process *process = thread->process;

	if (failed_write_find(thread, info, event))
		return event->via != VIA_KILL;
	if (send_claim(process, info->si_signo, info->si_code, info->si_pid)) {
		event->via = VIA_KILL;
		return false;
	}
	if (parent_death_find(process, info, event))
		return true;

	event->via = via_from_siginfo(info->si_signo, info->si_code);
	/* Anyone may queue a signal with a timer's code. */
	if (event->via == VIA_POSIX_TIMER && process->tracer->full && !process->attached &&
	    !process->made_timers)
		event->via = VIA_SIGQUEUE;
	if (event->via == VIA_SIGQUEUE)
		event->signal.claimed_pid = info->si_pid;
	else if (via_is_send(event->via))
		sender_find(thread, info, event);
	else
		kernel_origin_find(thread, info, event);
	if (event->via == VIA_TGKILL)
		event->signal.scope = SCOPE_THREAD;
	return true;
}

static void signal_emit(struct thread *thread, struct event *event)
{
	struct process *process = thread->process;
	struct signal_event *signal = &event->signal;
	bool own_stack = signal->sender_tid == thread->tid;
	bool fatal = signal->action == ACTION_DEFAULT && signal->result == RESULT_QUEUED;

	/* With no calls seen, only the armed descriptors can tell which one it was. */
	if (fatal && event->via == VIA_DESCRIPTOR && (!process->tracer->full || process->attached))
		proc_snapshot(process->pid, SNAPSHOT_DESCRIPTORS, false,
			      tracer_sink(process->tracer));
	if (signal->fd >= 0)
		signal->object = proc_descriptor_object(thread->tid, signal->fd);
	if (own_stack) {
		signal->ip = thread->machine.ip;
		signal->sp = thread->machine.sp;
	}
	if (own_stack && (event->via == VIA_FAULT || signal->result == RESULT_QUEUED) &&
	    (fatal || !via_is_send(event->via) || signal->signo == SIGABRT))
		capture_emit(thread,
			     fatal || event->via == VIA_FAULT ? CAPTURE_DEATH : CAPTURE_CALLER,
			     event);
	else
		tracer_emit(process->tracer, event);
	identity_unref(signal->sender);
	g_free((char *)signal->object);
}

enum via origin_emit(struct thread *thread, const siginfo_t *info, enum action action, bool read)
{
	struct event event = thread_event(thread, EVENT_SIGNAL);

	event.signal.blocked = read;
	if (!origin_find(thread, info, &event))
		return event.via;

	bool forced =
		event.via == VIA_FAULT || event.via == VIA_SIGNAL_FRAME || event.via == VIA_SECCOMP;

	event.signal.signo = info->si_signo;
	event.signal.code = info->si_code;
	event.signal.action = action;
	if (!read && !forced && process_discards(thread->process, info->si_signo, action))
		event.signal.result = RESULT_IGNORED;
	signal_emit(thread, &event);
	return event.via;
}

/* Before the kernel kills with SIGSYS, it puts the call's number back in the result register. */
static bool killed_by_filter(const struct thread *thread, int signo)
{
	const struct machine *machine = &thread->machine;
	struct proc_status status;

	if (machine->call < 0 || !proc_status_read(thread->tid, &status))
		return false;
	return status.seccomp_mode == SECCOMP_MODE_DEAD ||
	       (signo == SIGSYS && status.seccomp_mode &&
		(machine->result == machine->call || thread->process->threads.length == 1));
}

void origin_emit_unseen(struct thread *thread, int signo)
{
	struct process *process = thread->process;
	struct event event = thread_event(thread, EVENT_SIGNAL);

	if (process->explained)
		return;
	process->explained = true;
	event.signal.signo = signo;
	event.signal.action = ACTION_DEFAULT;
	if ((signo == SIGSYS || signo == SIGKILL) && killed_by_filter(thread, signo)) {
		event.via = VIA_SECCOMP;
		event.signal.scope = SCOPE_THREAD;
		event.signal.sender_tid = thread->tid;
		event.signal.syscall = machine_call_name(&thread->machine);
	} else if (signo != SIGKILL || send_claim_any(process, SIGKILL)) {
		process->explained = signo == SIGKILL;
		return;
	} else if (process->bereavement.certain &&
		   process->bereavement.signals == SIGNAL_BIT(SIGKILL)) {
		event.via = VIA_PARENT_DEATH;
		event.signal.sender = identity_ref(process->bereavement.parent);
		event.signal.sender_tid = process->bereavement.parent_tid;
	} else if (process->ended_init) {
		event.via = VIA_NAMESPACE;
		event.signal.code = SI_KERNEL;
		event.signal.sender = identity_ref(process->ended_init);
	} else {
		process->explained = false;
		return;
	}
	signal_emit(thread, &event);
}

/* The signals that the process has been sent and that we have yet to see delivered. */
static uint64_t signals_outstanding(const struct process *process)
{
	struct proc_status status;
	uint64_t mask = proc_status_read(process->pid, &status) ? status.pending : 0;

	/* In this order none is missed: a thread takes a signal and stops under one lock. */
	for (GList *link = process->threads.head; link; link = link->next) {
		const struct thread *thread = link->data;
		siginfo_t stop = { 0 };

		waitid(P_PID, thread->tid, &stop, WSTOPPED | WNOHANG | WNOWAIT | __WALL);
		if (signal_is_valid(stop.si_status))
			mask |= SIGNAL_BIT(stop.si_status);
	}
	return mask;
}

static int parent_death_signal(const struct process *process)
{
	const struct credentials_event *then = &process->parent_death_credentials;
	struct proc_status now;

	if (!process->parent_death_signo || !proc_status_read(process->pid, &now))
		return 0;
	return now.credentials.euid == then->euid && now.credentials.egid == then->egid
		       ? process->parent_death_signo
		       : 0;
}

static void bereave(struct process *child, const struct thread *parent)
{
	const struct tracer *tracer = child->tracer;
	int signo = parent_death_signal(child);
	struct bereavement loss = {
		.parent = identity_ref(parent->process->identity),
		.parent_tid = parent->tid,
		.time = tracer->now,
		.signals = signo ? SIGNAL_BIT(signo) : 0,
		.certain = true,
	};

	/* Whatever the parent sent by a call is on its way already, unless other threads go on. */
	if (!signo && (!tracer->full || child->attached)) {
		loss.signals = ~signals_outstanding(child);
		loss.certain = tracer->full || parent->process->dying;
	}
	identity_unref(child->bereavement.parent);
	child->bereavement = loss;
	/* Another thread of the parent takes it over, if one lives on. */
	child->parent_tid = 0;
	if (parent->process->dying)
		child->parent = 0;
}

void origin_note_exit(struct thread *parent)
{
	struct process *process = parent->process;
	g_autoptr(GList) processes = tracer_processes(process->tracer);

	for (GList *link = processes; link; link = link->next) {
		struct process *other = link->data;

		if (other == process || other->dying)
			continue;
		if (other->parent == process->pid &&
		    (other->parent_tid ? other->parent_tid == parent->tid : process->dying))
			bereave(other, parent);
		if (process->dying && process_is_init(process) && !other->ended_init &&
		    other->pid_namespace == process->pid_namespace)
			other->ended_init = identity_ref(process->identity);
	}
}
