/* The tables of traced processes and threads. */
#include "probes/ptrace/tracer.h"

#include "probes/ptrace/glance.h"
#include "probes/ptrace/pids.h"

#include <sys/ptrace.h>
#include <unistd.h>

struct tracer *tracer_new(struct channel *channel, pid_t recorder)
{
	struct tracer *tracer = g_new0(struct tracer, 1);

	tracer->channel = channel;
	tracer->recorder = recorder;
	tracer->threads = g_hash_table_new(NULL, NULL);
	tracer->processes = g_hash_table_new(NULL, NULL);
	tracer->unclaimed = g_hash_table_new(NULL, NULL);
	tracer->pid_namespace = pid_namespace_of(getpid());
	return tracer;
}

struct thread *thread_find(const struct tracer *tracer, pid_t tid)
{
	return g_hash_table_lookup(tracer->threads, GINT_TO_POINTER(tid));
}

struct process *process_find(const struct tracer *tracer, pid_t pid)
{
	return g_hash_table_lookup(tracer->processes, GINT_TO_POINTER(pid));
}

GList *tracer_processes(const struct tracer *tracer)
{
	return g_hash_table_get_values(tracer->processes);
}

struct process *process_add(struct tracer *tracer, const struct proc_status *status)
{
	struct process *process = g_new0(struct process, 1);

	process->tracer = tracer;
	process->pid = status->pid;
	process->inner_pid = status->inner_pid;
	process->pid_namespace = pid_namespace_of(status->pid) ?: tracer->pid_namespace;
	process->parent = status->parent;
	if (process_is_quiet(status)) {
		process->quiet_at[0] = process->quiet_at[1] = proc_ticks_ago(0);
		process->quiet_time = tracer->now;
	}
	process->watched_time = tracer->now;
	g_hash_table_insert(tracer->processes, GINT_TO_POINTER(process->pid), process);
	return process;
}

static void process_free(struct process *process)
{
	if (process_find(process->tracer, process->pid) == process)
		g_hash_table_remove(process->tracer->processes, GINT_TO_POINTER(process->pid));
	identity_unref(process->identity);
	identity_unref(process->bereavement.parent);
	identity_unref(process->ended_init);
	g_queue_clear_full(&process->announced, g_free);
	g_free(process->exit_stack);
	g_free(process);
}

struct thread *thread_add(struct process *process, pid_t tid)
{
	struct thread *thread = g_new0(struct thread, 1);

	thread->process = process;
	thread_rename(thread, tid);
	g_queue_push_tail(&process->threads, thread);
	process->living++;
	return thread;
}

void thread_rename(struct thread *thread, pid_t tid)
{
	GHashTable *threads = thread->process->tracer->threads;

	g_hash_table_remove(threads, GINT_TO_POINTER(thread->tid));
	g_hash_table_insert(threads, GINT_TO_POINTER(tid), thread);
	thread->tid = tid;
	thread->inner_tid = thread->process->inner_pid ? inner_tid_of(tid) : 0;
}

void thread_remove(struct thread *thread)
{
	struct process *process = thread->process;

	g_hash_table_remove(process->tracer->threads, GINT_TO_POINTER(thread->tid));
	g_queue_remove(&process->threads, thread);
	process->living -= !thread->exiting;
	g_free(thread->caller);
	g_free(thread);
	if (!process->threads.length)
		process_free(process);
}

static void disposition_learn(struct process *process, int signo, uint64_t caught, uint64_t ignored)
{
	enum action action = caught & SIGNAL_BIT(signo)    ? ACTION_HANDLER
			     : ignored & SIGNAL_BIT(signo) ? ACTION_IGNORE
							   : ACTION_DEFAULT;

	if (process->dispositions[signo].action != action)
		process->dispositions[signo] = (struct disposition){ .action = action };
}

void process_learn(struct process *process, const struct proc_status *status)
{
	for (int signo = 1; signo <= SIGNAL_MAX; signo++)
		disposition_learn(process, signo, status->caught, status->ignored);
	if (status->terminal)
		process->terminal = status->terminal;
}

const struct disposition *process_disposition(struct process *process, int signo)
{
	const struct disposition *known = &process->dispositions[signo];
	struct proc_status status;
	struct glance glance;

	/*
	 * Storms go to handlers, so only there is the table trusted. The kernel itself resets the
	 * handler of a signal that it forces on a thread which blocks it.
	 */
	bool trusted = process->tracer->full && channel_is_heard(process->tracer->channel) &&
		       known->action == ACTION_HANDLER &&
		       signal_default_action(signo) != DEFAULT_CORE;

	if (trusted)
		return known;
	if (signo <= GLANCE_SIGNAL_MAX && glance_take(process->pid, &glance))
		disposition_learn(process, signo, glance.caught, glance.ignored);
	else if (proc_status_read(process->pid, &status))
		process_learn(process, &status);
	return known;
}

bool process_is_init(const struct process *process)
{
	return (process->inner_pid ?: process->pid) == 1;
}

bool process_discards(const struct process *process, int signo, enum action action)
{
	if (action != ACTION_DEFAULT)
		return action == ACTION_IGNORE;
	if (process_is_init(process) && signo != SIGKILL && signo != SIGSTOP)
		return true;
	return signal_default_action(signo) == DEFAULT_IGNORE || signo == SIGCONT;
}

uint64_t thread_blocked(const struct thread *thread)
{
	struct proc_status status;
	uint64_t mask;

	/*
	 * The request is newer than Linux 3.10. In a call such as ppoll it gives the mask that will
	 * be restored, not the one in force, and those calls end with an error.
	 */
	if ((thread->machine.call < 0 || thread->machine.result >= 0 || thread->in_call) &&
	    ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(mask), &mask) == 0)
		return mask;
	return proc_status_read(thread->tid, &status) ? status.blocked : 0;
}

struct event thread_event(const struct thread *thread, enum event_type type)
{
	const struct process *process = thread->process;

	return event_blank(type, FROM_PTRACE, process->tracer->now, process->pid, thread->tid);
}

void tracer_emit(const struct tracer *tracer, const struct event *event)
{
	channel_send_event(tracer->channel, event, NULL);
}

/* What /proc shows of a stopped thread is as of the stop, and has to sort with its events. */
static void emit_at_stop(void *context, const struct event *event)
{
	const struct tracer *tracer = context;
	struct event timed = *event;

	/* The tracer that it shows is the keeper, and so is the filter. */
	if (event->type == EVENT_TRACE || (event->type == EVENT_SECCOMP && tracer->filtered))
		return;
	timed.time = tracer->now;
	tracer_emit(tracer, &timed);
}

struct event_sink tracer_sink(struct tracer *tracer)
{
	return (struct event_sink){ emit_at_stop, tracer };
}

void thread_emit_state(const struct thread *thread, enum thread_state state)
{
	struct event event = thread_event(thread, EVENT_THREAD);
	struct proc_status status;

	event.thread.state = state;
	if (proc_status_read(thread->tid, &status)) {
		event.thread.name = status.name;
		event.thread.blocked = status.blocked;
		event.thread.pending = status.pending;
	}
	tracer_emit(thread->process->tracer, &event);
}

void process_emit_blind_spot(struct process *process, enum blind_spot spot)
{
	static const char *const texts[] = {
		[BLIND_SIGNALFD] = "signals that it reads from a signalfd several at a time",
		[BLIND_MEMORY] = "its stacks and the arguments of its calls: it is not dumpable",
		[BLIND_TRACER] = "what it would have done as a tracer: its ptrace call failed "
				 "because sigwatch traces the same process",
		[BLIND_STRICT_MODE] = "what it would have done in seccomp's strict mode, which the "
				      "kernel refuses once sigwatch's filter is in place",
	};
	struct event event =
		event_blank(EVENT_BLIND_SPOT, FROM_PTRACE, process->tracer->now, process->pid, 0);

	if (process->told & 1U << spot)
		return;
	process->told |= 1U << spot;
	event.blind_spot = (struct blind_spot_event){ texts[spot], REMEDY_BPF };
	tracer_emit(process->tracer, &event);
}
