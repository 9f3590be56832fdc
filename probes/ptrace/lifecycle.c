/* Follows processes and threads from birth to death. */
#include "probes/ptrace/lifecycle.h"

#include "probes/ptrace/capture.h"
#include "probes/ptrace/origin.h"
#include "probes/ptrace/permission.h"
#include "probes/ptrace/pids.h"
#include "probes/ptrace/restart.h"
#include "probes/ptrace/sends.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

struct process *process_adopt(struct tracer *tracer, const struct proc_status *status)
{
	struct process *process = process_add(tracer, status);

	process_learn(process, status);
	process_identity_refresh(process);
	return process;
}

static struct process *process_fork(struct process *parent, const struct proc_status *status)
{
	struct process *child = process_add(parent->tracer, status);
	struct identity draft = *parent->identity;

	memcpy(child->dispositions, parent->dispositions, sizeof(child->dispositions));
	process_learn(child, status);
	quiet_parent_note(parent);
	draft.pid = status->pid;
	draft.inner_pid = status->inner_pid;
	draft.start_time = status->start_time;
	/* With CLONE_PARENT it is a sibling. */
	if (status->parent == parent->pid)
		draft.parent = parent->identity;
	child->identity = identity_new(&draft);
	return child;
}

static bool has_handlers(const struct process *process)
{
	for (int signo = 1; signo <= SIGNAL_MAX; signo++)
		if (process->dispositions[signo].action == ACTION_HANDLER)
			return true;
	return false;
}

void child_add(struct tracer *tracer, struct thread *parent, pid_t tid)
{
	struct proc_status status;

	g_hash_table_remove(tracer->unclaimed, GINT_TO_POINTER(tid));
	if (thread_find(tracer, tid) || !proc_status_read(tid, &status) ||
	    status.tracer != getpid())
		return;

	bool is_thread = status.pid != tid;
	struct process *maker =
		parent ? parent->process
		       : process_find(tracer, is_thread ? status.pid : status.parent);

	if (!maker || maker->ended) {
		/* Its maker was killed in the act. A thread dies with it, and a process is alone.
		 */
		if (!is_thread) {
			thread_add(process_adopt(tracer, &status), tid);
			proc_snapshot(tid, SNAPSHOT_ALL, false, tracer_sink(tracer));
		}
		return;
	}

	struct process *process = is_thread ? maker : process_fork(maker, &status);
	struct event event = event_blank(EVENT_FORK, FROM_PTRACE, tracer->now, maker->pid,
					 parent ? parent->tid : 0);

	if (!is_thread && status.parent == maker->pid)
		process->parent_tid = event.tid;
	thread_add(process, tid);
	event.fork = (struct fork_event){
		.child = tid,
		.thread = is_thread,
		.inner_pid = status.inner_pid,
		.start_time = status.start_time,
		.blocked = status.blocked,
		.handlers_cleared =
			!is_thread && tracer->full && !status.caught && has_handlers(maker),
	};
	tracer_emit(tracer, &event);
}

static void thread_drop(struct thread *thread)
{
	send_abandon(thread);
	restart_forget(thread);
	thread_remove(thread);
}

static void exec_emit(struct thread *thread, pid_t old_tid)
{
	struct process *process = thread->process;
	struct event event = thread_event(thread, EVENT_EXEC);
	struct proc_status status;

	if (!proc_status_read(process->pid, &status))
		return;
	process_learn(process, &status);
	process_identity_refresh(process);
	event.via = VIA_EXEC;
	event.exec = (struct exec_event){
		.identity = process->identity,
		.old_tid = old_tid,
		.blocked = status.blocked,
		.pending = status.pending,
		.ignored = status.ignored,
		.privilege_withheld = process->tracer->strips_privilege &&
				      privilege_was_withheld(process->pid, &status.credentials),
	};
	tracer_emit(process->tracer, &event);
	proc_snapshot(process->pid,
		      SNAPSHOT_DESCRIPTORS | (status.credentials.dumpable ? 0 : SNAPSHOT_SETTINGS),
		      false, tracer_sink(process->tracer));
	if (!status.credentials.dumpable && geteuid() != 0)
		process_emit_blind_spot(process, BLIND_MEMORY);
}

struct thread *exec_stop(struct tracer *tracer, pid_t tid)
{
	unsigned long old_tid = tid;

	ptrace(PTRACE_GETEVENTMSG, tid, 0, &old_tid);

	struct thread *leader = thread_find(tracer, tid);
	struct thread *thread = thread_find(tracer, old_tid) ?: leader;

	if (!thread)
		return NULL;

	struct process *process = thread->process;

	/* The thread has taken the leader's id, and the leader will report nothing more. */
	if (leader && leader != thread)
		thread_drop(leader);
	thread_rename(thread, tid);
	thread->handling = (struct handling){ 0 };
	thread->maps_check = (struct maps_check){ 0 };
	process->ours = false;
	process->made_timers = false;
	process->layout = process->maps_digest = 0;
	if (channel_is_heard(tracer->channel))
		exec_emit(thread, old_tid);
	return thread;
}

static void process_end(struct process *process)
{
	struct tracer *tracer = process->tracer;
	struct event event =
		exit_event_of(FROM_PTRACE, tracer->now, process->pid, process->wait_status);

	event.tid = process->exit_tid ?: process->pid;
	channel_send_event(tracer->channel, &event, process->exit_stack);
	process->ended = true;
	process_remember(process);
	g_hash_table_remove(tracer->processes, GINT_TO_POINTER(process->pid));
}

/* A filter can kill one thread alone, which then exits as if by SIGSYS and before its call ran. */
static bool ends_process(const struct thread *thread, int status, bool in_exit_group)
{
	if (in_exit_group || thread->process->living == 1)
		return true;
	return WIFSIGNALED(status) && (WTERMSIG(status) != SIGSYS || WCOREDUMP(status) ||
				       thread->machine.result != -ENOSYS);
}

/*
 * The process ends, for the recording, when its last thread gets here. That is before its files
 * are closed and its relatives are told, so it precedes every signal that its end sets off.
 */
static void thread_exit(struct thread *thread, int status, bool stopped)
{
	struct process *process = thread->process;
	bool in_exit_group = g_str_equal(machine_call_name(&thread->machine), "exit_group");
	bool heard = channel_is_heard(process->tracer->channel);

	send_abandon(thread);
	thread->call_end = NULL;
	if (WIFSIGNALED(status))
		origin_emit_unseen(thread, WTERMSIG(status));
	if (!process->dying && ends_process(thread, status, in_exit_group)) {
		process->dying = true;
		process->wait_status = status;
		if (stopped && heard)
			proc_emit_files(process->pid, thread->tid, status != 0,
					tracer_sink(process->tracer));
	} else if (process->dying) {
		process->wait_status |= status & WCOREFLAG;
	} else {
		thread_emit_state(thread, THREAD_ENDED);
	}
	/* What is still pending is all that shows of the signals that it kept blocked. */
	if (process->dying && !process->explained && stopped && heard && thread_blocked(thread))
		thread_emit_state(thread, THREAD_RUNNING);
	if (in_exit_group && WIFEXITED(status) && status && !process->exit_stack) {
		process->exit_stack = capture_take(thread, CAPTURE_CALLER);
		process->exit_tid = thread->tid;
	}
	if (heard)
		origin_note_exit(thread);
	thread->exiting = true;
	if (!--process->living)
		process_end(process);
}

void exit_stop(struct thread *thread, int wait_status)
{
	if (!thread->exiting)
		thread_exit(thread, wait_status, true);
}

void thread_reap(struct thread *thread, int wait_status)
{
	if (!thread->exiting) {
		thread->machine = (struct machine){ .call = -1, .result = -ENOSYS };
		thread_exit(thread, wait_status, false);
	}
	thread_drop(thread);
}
