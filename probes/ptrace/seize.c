/* Seizes processes and all their threads, while those come and go. */
#include "probes/ptrace/seize.h"

#include "probes/ptrace/lifecycle.h"
#include "probes/ptrace/permission.h"
#include "probes/ptrace/stops.h"

#include <errno.h>
#include <setjmp.h>
#include <sys/ptrace.h>
#include <sys/time.h>
#include <unistd.h>

/* Without TRACESYSGOOD, the tracer's death during a call's stop would send the thread SIGTRAP. */
#define OPTIONS                                                                                   \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | \
	 PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)

/* Without a tracer the filtered calls fail, and ending is better than running on like that. */
#define FILTER_OPTIONS (PTRACE_O_TRACESECCOMP | PTRACE_O_EXITKILL)

#define SEIZE_PATIENCE_US 50000
#define FIRST_STOPS_NS NS_PER_S

/* Children and threads of those already seized are traced from birth, so few rounds find more. */
#define ROUNDS_MAX 100

int seize_launched(struct tracer *tracer, pid_t pid)
{
	struct proc_status status;

	tracer->filtered = tracer->full;
	if (ptrace(PTRACE_SEIZE, pid, 0, OPTIONS | (tracer->filtered ? FILTER_OPTIONS : 0)) < 0 ||
	    !proc_status_read(pid, &status))
		return errno;
	thread_add(process_adopt(tracer, &status), pid)->process->ours = true;
	return 0;
}

static sigjmp_buf impatience;

static void give_up(int signo)
{
	siglongjmp(impatience, 1);
}

/*
 * Seizing waits for an exec to finish, and the exec may be waiting for us to reap the threads that
 * it killed. The kernel restarts the request after any handler, so that has to jump out.
 */
static int seize_or_give_up(pid_t tid)
{
	const struct itimerval patience = { .it_value.tv_usec = SEIZE_PATIENCE_US }, never = { 0 };
	static volatile int result;
	sigset_t alarm;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	signal(SIGALRM, give_up);
	result = ETIMEDOUT;
	if (!sigsetjmp(impatience, true)) {
		setitimer(ITIMER_REAL, &patience, NULL);
		sigprocmask(SIG_UNBLOCK, &alarm, NULL);
		result = ptrace(PTRACE_SEIZE, tid, 0, OPTIONS) < 0 ? errno : 0;
		sigprocmask(SIG_BLOCK, &alarm, NULL);
	}
	setitimer(ITIMER_REAL, &never, NULL);
	signal(SIGALRM, SIG_IGN);
	return result;
}

/* Returns 0 if it is newly ours, EALREADY if there is nothing to do, or another errno value. */
static int thread_seize(struct tracer *tracer, pid_t tid)
{
	struct proc_status status;

	if (!proc_status_read(tid, &status) || status.state == 'Z' || status.state == 'X')
		return ESRCH;
	if (status.tracer == getpid())
		return EALREADY;

	int result = seize_or_give_up(tid);

	/* The time may have run out just as the request succeeded. */
	if (result == ETIMEDOUT && proc_status_read(tid, &status) && status.tracer == getpid())
		result = 0;
	if (result)
		return result;

	struct process *process = process_find(tracer, status.pid);

	tracer->now = clock_now();
	if (!process) {
		process = process_adopt(tracer, &status);
		process->attached = true;
		proc_snapshot(status.pid, SNAPSHOT_ALL, false, tracer_sink(tracer));
	}
	/* A known id is new to us if an untraced thread took it over by exec. */
	struct thread *former = thread_find(tracer, tid);

	if (former)
		thread_rename(former, -tid);

	struct thread *thread = thread_add(process, tid);

	if (former)
		thread_reap(former, 0);
	/* The snapshot can't tell, now that the stop is a traced one. */
	if (status.state == 'T')
		thread_emit_state(thread, THREAD_STOPPED);
	/* Stops at calls can only be asked for at a stop. */
	if (tracer->full)
		ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	return 0;
}

/* Returns 0 or why not. Sets `*changed` if another look is needed. */
static int process_seize(struct tracer *tracer, pid_t pid, bool *changed)
{
	g_autoptr(GArray) tids = proc_threads(pid);
	int refusal = ESRCH;
	bool ours = false;

	for (guint i = 0; i < tids->len; i++) {
		int result = thread_seize(tracer, g_array_index(tids, pid_t, i));

		*changed |= result == 0 || result == ETIMEDOUT;
		if (result == 0 || result == ETIMEDOUT || result == EALREADY)
			ours = true;
		else if (result != ESRCH)
			refusal = result;
	}
	stops_sweep(tracer);
	return ours ? 0 : refusal;
}

static void refusal_emit(struct tracer *tracer, pid_t pid, int code)
{
	struct event event = event_blank(EVENT_BLIND_SPOT, FROM_PTRACE, clock_now(), pid, 0);
	g_autoptr(GError) refusal = NULL;

	refusal_explain(pid, code, &refusal);

	g_autofree char *text = g_strconcat("a descendant: ", refusal->message, NULL);

	event.blind_spot = (struct blind_spot_event){ text, REMEDY_BPF };
	tracer_emit(tracer, &event);
}

/* No call is seen until its thread has made a first stop. */
static void first_stops_await(struct tracer *tracer)
{
	g_autoptr(GList) tids = g_hash_table_get_keys(tracer->threads);
	uint64_t end = clock_now() + FIRST_STOPS_NS;

	for (GList *link = tids; link && clock_now() < end;) {
		const struct thread *thread = thread_find(tracer, GPOINTER_TO_INT(link->data));

		if (!thread || thread->machine.ip) {
			link = link->next;
		} else {
			g_usleep(100);
			stops_sweep(tracer);
		}
	}
}

bool seize_running(struct tracer *tracer, const pid_t *pids, size_t count, GError **error)
{
	g_autoptr(GHashTable) refused = g_hash_table_new(NULL, NULL);
	bool changed = true;

	for (size_t i = 0; i < count; i++) {
		int code = process_seize(tracer, pids[i], &changed);

		if (code)
			return refusal_explain(pids[i], code, error);
	}
	for (int round = 0; changed && round < ROUNDS_MAX; round++) {
		g_autoptr(GArray) tree = proc_tree(pids, count);

		changed = false;
		for (guint i = 0; i < tree->len; i++) {
			pid_t pid = g_array_index(tree, pid_t, i);
			int code =
				pid == tracer->recorder ? 0 : process_seize(tracer, pid, &changed);

			if (code && code != ESRCH &&
			    g_hash_table_add(refused, GINT_TO_POINTER(pid)))
				refusal_emit(tracer, pid, code);
		}
	}
	if (tracer->full)
		first_stops_await(tracer);
	return true;
}
