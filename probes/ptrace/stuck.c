/* Finds threads that stay asleep inside a signal handler. */
#include "probes/ptrace/stuck.h"

#include "probes/ptrace/capture.h"

#include <sys/ptrace.h>

#define STUCK_NS (2 * NS_PER_S)

/* Whether it sleeps in a call that takes up where it was after a stop. */
static bool stop_is_harmless(const struct thread *thread)
{
	static const char *const names[] = { "futex",  "pause",    "nanosleep", "clock_nanosleep",
					     "read",   "wait4",    "poll",      "ppoll",
					     "select", "pselect6", "flock",     "rt_sigsuspend",
					     NULL };
	g_autofree char *call = proc_read(thread->tid, "syscall", NULL);

	return call && g_ascii_isdigit(call[0]) &&
	       g_strv_contains(names,
			       syscall_name(machine_arches[thread->machine.compat], atoi(call)));
}

static void thread_check(struct thread *thread)
{
	struct handling *handling = &thread->handling;
	const struct process *process = thread->process;
	uint64_t now = process->tracer->now;
	struct proc_status status;

	if (!handling->signo || handling->over || !proc_status_read(thread->tid, &status))
		return;

	/* A signal is blocked for as long as its handler runs. */
	if (!(status.blocked & SIGNAL_BIT(handling->signo)) &&
	    !(process->dispositions[handling->signo].flags & SA_NODEFER)) {
		handling->over = true;
	} else if (status.state != 'S' || status.switches != handling->switches) {
		handling->switches = status.switches;
		handling->quiet_since = now;
	} else if (now - handling->quiet_since >= STUCK_NS) {
		handling->over = true;
		handling->stack_wanted = stop_is_harmless(thread) &&
					 ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0) == 0;
	}
}

void stuck_check(struct tracer *tracer)
{
	g_autoptr(GList) threads = g_hash_table_get_values(tracer->threads);

	for (GList *link = threads; link; link = link->next)
		thread_check(link->data);
}

void stuck_report(struct thread *thread)
{
	if (!thread->handling.stack_wanted)
		return;

	struct event event = thread_event(thread, EVENT_THREAD);

	thread->handling.stack_wanted = false;
	event.thread = (struct thread_event){
		.state = THREAD_ASLEEP,
		.blocked = thread_blocked(thread),
		.syscall = machine_call_name(&thread->machine),
		.asleep_ns = event.time - thread->handling.quiet_since,
	};
	capture_emit(thread, CAPTURE_CALLER, &event);
}
