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
#define ATTEMPTS_MAX 12
#define CATCH_UP_MAX 256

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

struct seizure {
	struct tracer *tracer;
	/*
	 * A stand-in in each process for the threads not yet seized. Without it the process would
	 * seem to end when one of those calls exec, which kills all that we know.
	 */
	GPtrArray *stand_ins;
	bool changed; /* another look is needed */
};

static void stops_catch_up(struct tracer *tracer)
{
	for (int i = 0; i < CATCH_UP_MAX && stop_serve_next(tracer) == STOP_SERVED; i++)
		;
	stops_release_unclaimed(tracer);
}

static void thread_adopt(struct seizure *seizure, pid_t tid, const struct proc_status *status)
{
	struct tracer *tracer = seizure->tracer;
	struct process *process = process_find(tracer, status->pid);
	struct thread *former = thread_find(tracer, tid);

	seizure->changed = true;
	tracer->now = clock_now();
	if (!process) {
		process = process_adopt(tracer, status);
		process->attached = true;
		g_ptr_array_add(seizure->stand_ins, thread_add(process, -status->pid));
		proc_snapshot(status->pid, SNAPSHOT_ALL, false, tracer_sink(tracer));
	}
	/* A known id is new to us if an untraced thread took it over by exec. */
	if (former)
		thread_reap(former, 0);

	struct thread *thread = thread_add(process, tid);

	/* The snapshot can't tell, now that the stop is a traced one. */
	if (status->state == 'T')
		thread_emit_state(thread, THREAD_STOPPED);
	/* Stops at calls can only be asked for at a stop. */
	if (tracer->full)
		ptrace(PTRACE_INTERRUPT, tid, 0, 0);
}

/* Returns 0 if it is ours, or an errno value. */
static int thread_seize(struct seizure *seizure, pid_t tid)
{
	struct proc_status status;

	if (!proc_status_read(tid, &status)) {
		seizure->changed = true;
		return ESRCH;
	}
	if (status.tracer == getpid())
		return 0;
	if (status.state == 'Z' || status.state == 'X')
		return ESRCH;

	int result = seize_or_give_up(tid);
	struct proc_status after = { 0 };

	/* If it waited for the thread's own exec, the thread has the leader's id now. */
	if ((!result || result == ETIMEDOUT) && !proc_status_read(tid, &after))
		proc_status_read(tid = status.pid, &after);
	/* The time may have run out just as the request succeeded. */
	if (result == ETIMEDOUT && after.tracer == getpid())
		result = 0;
	if (!result)
		thread_adopt(seizure, tid, &status);
	return result;
}

/* Returns 0 if any thread is ours, or why none is. */
static int threads_seize(struct seizure *seizure, pid_t pid)
{
	g_autoptr(GArray) tids = proc_threads(pid);
	int refusal = ESRCH;
	bool ours = false, refused = false;

	for (guint i = 0; i < tids->len; i++) {
		int result = thread_seize(seizure, g_array_index(tids, pid_t, i));

		ours |= !result;
		if (result && result != ESRCH) {
			refusal = result;
			refused = true;
		}
	}
	stops_catch_up(seizure->tracer);

	const struct process *process = process_find(seizure->tracer, pid);

	/* An exec swaps two ids, so one traced thread can be seen twice and the other missed. */
	seizure->changed |=
		(ours && refused) || (process && process->living == 1 && !process->dying);
	return ours ? 0 : refusal;
}

/* A thread that is just ending is refused in the same words as one that we may not trace. */
static int process_seize(struct seizure *seizure, pid_t pid)
{
	int code = threads_seize(seizure, pid);
	struct proc_status status;

	for (int attempt = 1; code && attempt < ATTEMPTS_MAX; attempt++) {
		if (!proc_status_read(pid, &status) || proc_status_is_dead(&status))
			return ESRCH;
		g_usleep(attempt * 100);
		code = threads_seize(seizure, pid);
	}
	return code;
}

static void stand_in_remove(void *data)
{
	struct thread *stand_in = data;

	if (stand_in->process->living == 1)
		thread_reap(stand_in, 0);
	else
		thread_remove(stand_in);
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
			stops_catch_up(tracer);
		}
	}
}

static void descendants_seize(struct seizure *seizure, const pid_t *pids, size_t count)
{
	g_autoptr(GHashTable) passed = g_hash_table_new(NULL, NULL);

	g_hash_table_add(passed, GINT_TO_POINTER(seizure->tracer->recorder));
	for (int round = 0; seizure->changed && round < ROUNDS_MAX; round++) {
		g_autoptr(GArray) tree = proc_tree(pids, count);

		seizure->changed = false;
		for (guint i = 0; i < tree->len; i++) {
			pid_t pid = g_array_index(tree, pid_t, i);
			int code = g_hash_table_contains(passed, GINT_TO_POINTER(pid))
					   ? 0
					   : process_seize(seizure, pid);

			if (code && code != ESRCH) {
				g_hash_table_add(passed, GINT_TO_POINTER(pid));
				refusal_emit(seizure->tracer, pid, code);
			}
		}
	}
}

bool seize_running(struct tracer *tracer, const pid_t *pids, size_t count, GError **error)
{
	struct seizure seizure = { tracer, g_ptr_array_new_with_free_func(stand_in_remove) };
	bool seized = true;

	for (size_t i = 0; i < count && seized; i++) {
		int code = process_seize(&seizure, pids[i]);

		seized = !code || refusal_explain(pids[i], code, error);
	}
	if (seized)
		descendants_seize(&seizure, pids, count);
	g_ptr_array_unref(seizure.stand_ins);
	if (seized && tracer->full)
		first_stops_await(tracer);
	return seized;
}
