/* Turns the calls that set something into events, and keeps the keeper's own picture current. */
#include "probes/ptrace/settings.h"

#include "probes/ptrace/capture.h"
#include "probes/ptrace/pids.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

static bool caller_read(void *thread, uint64_t address, void *buffer, size_t size)
{
	return memory_read(((struct thread *)thread)->tid, address, buffer, size);
}

static void state_read(struct thread *thread)
{
	call_state_read(&thread->call, thread->machine.compat_call, caller_read, thread);
}

static void descriptor_complete(const struct thread *thread, struct descriptor_event *descriptor)
{
	const struct raw_call *raw = &thread->call;
	int flags = proc_descriptor_flags(thread->tid, descriptor->fd);

	descriptor->object = proc_descriptor_object(thread->tid, descriptor->fd);
	descriptor->close_on_exec = flags >= 0 && flags & O_CLOEXEC;
	if (raw->state.descriptor.known & DESCRIPTOR_OWNER)
		descriptor->owner = pid_resolve(thread->process, descriptor->owner);
}

/* Returns false if nothing that the event shows could be read. */
static bool credentials_complete(struct thread *thread, struct event *event)
{
	struct proc_status status;

	if (!proc_status_read(thread->tid, &status))
		return false;
	event->credentials = status.credentials;
	/* /proc can't show this of root's processes. */
	if (event->via == VIA_PRCTL)
		event->credentials.dumpable = thread->call.arguments[1];
	if (!status.credentials.dumpable &&
	    !memory_read(thread->tid, thread->machine.sp, &status, 1))
		process_emit_blind_spot(thread->process, BLIND_MEMORY);
	thread->process->identity_time = 0;
	return true;
}

/* Puts the process that the call names, if it names one, in our numbers. */
static void target_resolve(struct thread *thread)
{
	struct raw_call *raw = &thread->call;
	enum via via = raw->call->via;
	struct proc_status status;

	if (via != VIA_PRLIMIT && via != VIA_PTRACE && via != VIA_VM_WRITE)
		return;

	pid_t tid = pid_resolve(thread->process, raw->arguments[via == VIA_PTRACE]);

	if (tid && proc_status_read(tid, &status)) {
		raw->state.target_pid = status.pid;
		raw->state.target_tid = tid;
	}
}

/* Some calls fail only because we are there. */
static void failure_note(struct thread *thread)
{
	const struct raw_call *raw = &thread->call;
	enum via via = raw->call->via;
	bool strict = via == VIA_SECCOMP
			      ? raw->arguments[0] == SECCOMP_SET_MODE_STRICT
			      : via == VIA_PRCTL && raw->arguments[0] == PR_SET_SECCOMP &&
					raw->arguments[1] == SECCOMP_MODE_STRICT;

	if (via == VIA_PTRACE && raw->result == -EPERM &&
	    process_find(thread->process->tracer, raw->state.target_pid))
		process_emit_blind_spot(thread->process, BLIND_TRACER);
	if (strict && raw->result == -EINVAL && thread->process->tracer->filtered)
		process_emit_blind_spot(thread->process, BLIND_STRICT_MODE);
}

static bool event_complete(struct thread *thread, struct event *event)
{
	struct process *process = thread->process;
	struct proc_status status;

	switch (event->type) {
	case EVENT_SIGACTION:
		process->dispositions[event->sigaction.signo] =
			(struct disposition){ event->sigaction.action, event->sigaction.handler,
					      event->sigaction.flags };
		return true;
	case EVENT_TIMER:
		process->made_timers |= event->via == VIA_TIMER_CREATE;
		event->timer.target_tid = pid_resolve(process, event->timer.target_tid);
		return true;
	case EVENT_DESCRIPTOR:
		descriptor_complete(thread, &event->descriptor);
		return true;
	case EVENT_PARENT_DEATH:
		process->parent_death_signo = event->parent_death.signo;
		if (proc_status_read(thread->tid, &status))
			process->parent_death_credentials = status.credentials;
		return true;
	case EVENT_CREDENTIALS:
		return credentials_complete(thread, event);
	default:
		return true;
	}
}

static void setting_emit(struct thread *thread)
{
	struct event event = thread_event(thread, EVENT_SIGACTION);

	/* A timer that fires at once must not seem to precede the call that armed it. */
	event.time = thread->call_began;
	if (thread->call.call->via == VIA_TIMER_CREATE)
		state_read(thread);
	target_resolve(thread);
	failure_note(thread);

	const struct identity *caller =
		thread->call.state.target_pid ? process_identity(thread->process) : NULL;

	if (!call_decode(&thread->call, caller, &event) || !event_complete(thread, &event))
		return;
	channel_send_event(thread->process->tracer->channel, &event, thread->caller);
	if (event.type == EVENT_DESCRIPTOR)
		g_free((char *)event.descriptor.object);
}

static void setting_end(struct thread *thread)
{
	setting_emit(thread);
	g_clear_pointer(&thread->caller, g_free);
}

/* Programs set handlers by the dozen, and a well-formed call can't fail, which saves a stop. */
static bool success_is_certain(const struct raw_call *raw)
{
	int signo = raw->arguments[0];

	return raw->call->via == VIA_SIGACTION && raw->state.valid && signal_is_valid(signo) &&
	       signo != SIGKILL && signo != SIGSTOP && raw->arguments[3] == sizeof(uint64_t);
}

/* Servers set O_NONBLOCK on every connection, with the call that can also set O_ASYNC. */
static bool changes_nothing(const struct thread *thread)
{
	const struct raw_call *raw = &thread->call;

	if (raw->call->via != VIA_FCNTL || (int)raw->arguments[1] != F_SETFL ||
	    raw->state.descriptor.async)
		return false;

	int flags = proc_descriptor_flags(thread->tid, raw->arguments[0]);

	return flags >= 0 && !(flags & O_ASYNC);
}

void setting_begin(struct thread *thread)
{
	state_read(thread);
	if (changes_nothing(thread))
		return;
	/* Taken now, since the call may close the caller's memory to us. */
	thread->caller = capture_take(thread, CAPTURE_CALLER);
	if (success_is_certain(&thread->call))
		setting_end(thread);
	else
		thread->call_end = setting_end;
}
