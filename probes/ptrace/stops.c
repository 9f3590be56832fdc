/* The dispatcher of ptrace stops. */
#include "probes/ptrace/stops.h"

#include "probes/ptrace/delivery.h"
#include "probes/ptrace/hooks.h"
#include "probes/ptrace/lifecycle.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

/*
 * A stop is only ever looked at. Waiting for it in earnest would erase its signal, which the
 * thread would then lose if the keeper died before resuming it.
 */
#define PEEK (WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL)

#define SIGNAL_OF_CALL_STOP (SIGTRAP | 0x80)
#define UNCLAIMED_NS (200 * NS_PER_MS)

static unsigned long event_message(pid_t tid)
{
	unsigned long message = 0;

	ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
	return message;
}

/* Only for a stop that carries no signal to lose. */
static void stop_consume(pid_t tid)
{
	waitid(P_PID, tid, &(siginfo_t){ 0 }, WSTOPPED | WNOHANG | __WALL);
}

/* Once its leader is untraced, a process is no longer woken for the signals that it ignores. */
static void release(struct thread *thread, int signo)
{
	struct process *process = thread->process;

	ptrace(PTRACE_DETACH, thread->tid, 0, signo);
	if (thread->tid == process->pid)
		for (GList *link = process->threads.head; link; link = link->next)
			ptrace(PTRACE_INTERRUPT, ((struct thread *)link->data)->tid, 0, 0);
	thread_reap(thread, signo);
}

static void resume(struct thread *thread, struct resumption resumption)
{
	const struct tracer *tracer = thread->process->tracer;
	bool follow = thread->call_end || thread->restart.deadline || thread->escort ||
		      (tracer->full && !tracer->filtered);

	if (!follow) {
		thread->in_call = thread->entry_may_follow = false;
		thread->call_began = 0;
	}
	ptrace(resumption.listen ? PTRACE_LISTEN
	       : follow          ? PTRACE_SYSCALL
				 : PTRACE_CONT,
	       thread->tid, 0, resumption.signo);
}

/* A thread that is about to return to user space: the only place to let one go from. */
static void return_stop(struct thread *thread, int event, int signo)
{
	struct process *process = thread->process;

	call_leave(thread);

	struct resumption resumption =
		event ? trap_stop(thread, signo) : delivery_stop(thread, signo);

	if (resumption.detach)
		exit_stop(thread, signo);
	if (resumption.detach ||
	    (process->releasing &&
	     (thread->tid == process->pid || !thread_find(process->tracer, process->pid))))
		release(thread, resumption.signo);
	else
		resume(thread, resumption);
}

static void child_claim(struct tracer *tracer, struct thread *parent, pid_t tid)
{
	bool held = g_hash_table_contains(tracer->unclaimed, GINT_TO_POINTER(tid));
	siginfo_t stop;

	child_add(tracer, parent, tid);

	struct thread *child = thread_find(tracer, tid);

	if (!held || ptrace(PTRACE_GETSIGINFO, tid, 0, &stop) < 0)
		return;
	if (child && machine_read(tid, &child->machine))
		return_stop(child, PTRACE_EVENT_STOP, stop.si_signo);
	else
		ptrace(PTRACE_CONT, tid, 0, 0);
}

static void thread_stop(struct thread *thread, int event, int signo)
{
	struct process *process = thread->process;

	if (event == PTRACE_EVENT_STOP || (!event && signo != SIGNAL_OF_CALL_STOP)) {
		return_stop(thread, event, signo);
		return;
	}
	thread->handling.fresh = false;
	if (!event)
		call_stop(thread);
	else if (event == PTRACE_EVENT_SECCOMP)
		filter_stop(thread);
	else if (event == PTRACE_EVENT_EXIT)
		exit_stop(thread, event_message(thread->tid));
	else if (event != PTRACE_EVENT_EXEC)
		child_claim(process->tracer, thread, event_message(thread->tid));
	/* Any stop uses up a request to stop. */
	if (process->releasing)
		ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
	resume(thread, (struct resumption){ 0 });
}

static void death_serve(struct tracer *tracer, const siginfo_t *death)
{
	pid_t tid = death->si_pid;
	int status = death->si_code == CLD_EXITED
			     ? W_EXITCODE(death->si_status, 0)
			     : death->si_status | (death->si_code == CLD_DUMPED ? WCOREFLAG : 0);

	if (!thread_find(tracer, tid))
		child_add(tracer, NULL, tid);

	struct thread *thread = thread_find(tracer, tid);

	if (thread)
		thread_reap(thread, status);
	/* Only now does the real parent learn of it. */
	waitpid(tid, NULL, WNOHANG | __WALL);
}

static void serve(struct tracer *tracer, const siginfo_t *stop)
{
	pid_t tid = stop->si_pid;
	int event = stop->si_status >> 8, signo = stop->si_status & 0xff;
	struct thread *thread = thread_find(tracer, tid);

	tracer->now = clock_now();
	if (stop->si_code != CLD_TRAPPED) {
		death_serve(tracer, stop);
		return;
	}
	if (event == PTRACE_EVENT_EXEC) {
		/* Until then, the kernel refuses requests on a thread that has changed its id. */
		stop_consume(tid);
		thread = exec_stop(tracer, tid);
	} else if (!thread && event == PTRACE_EVENT_STOP) {
		/* A new thread waits for its maker's report. */
		stop_consume(tid);
		g_hash_table_insert(tracer->unclaimed, GINT_TO_POINTER(tid),
				    GSIZE_TO_POINTER(tracer->now));
		return;
	} else if (!thread) {
		child_add(tracer, NULL, tid);
		thread = thread_find(tracer, tid);
	}
	if (!thread)
		ptrace(PTRACE_CONT, tid, 0, event || signo == SIGNAL_OF_CALL_STOP ? 0 : signo);
	else if (machine_read(tid, &thread->machine))
		thread_stop(thread, event, signo);
}

enum stop_outcome stop_serve_next(struct tracer *tracer)
{
	siginfo_t stop = { 0 };

	if (waitid(P_ALL, 0, &stop, PEEK) < 0)
		return STOP_NO_TRACEES;
	if (!stop.si_pid)
		return STOP_NONE;
	serve(tracer, &stop);
	return STOP_SERVED;
}

void stops_sweep(struct tracer *tracer)
{
	g_autoptr(GList) tids = g_hash_table_get_keys(tracer->threads);

	for (GList *link = tids; link; link = link->next) {
		siginfo_t stop = { 0 };

		if (waitid(P_PID, GPOINTER_TO_INT(link->data), &stop, PEEK) == 0 && stop.si_pid)
			serve(tracer, &stop);
	}
}

bool stops_release_unclaimed(struct tracer *tracer)
{
	g_autoptr(GList) tids = g_hash_table_get_keys(tracer->unclaimed);

	for (GList *link = tids; link; link = link->next) {
		uint64_t since =
			GPOINTER_TO_SIZE(g_hash_table_lookup(tracer->unclaimed, link->data));

		if (tracer->now - since > UNCLAIMED_NS)
			child_claim(tracer, NULL, GPOINTER_TO_INT(link->data));
	}
	return g_hash_table_size(tracer->unclaimed);
}
