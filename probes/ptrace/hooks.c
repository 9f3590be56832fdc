/* Pairs the entries and exits of system calls, and picks out those that matter. */
#include "probes/ptrace/hooks.h"

#include "probes/ptrace/filter.h"
#include "probes/ptrace/reads.h"
#include "probes/ptrace/restart.h"
#include "probes/ptrace/sends.h"
#include "probes/ptrace/settings.h"

#include <errno.h>
#include <sched.h>
#include <sys/ptrace.h>

static void call_begin(struct thread *thread)
{
	struct machine *machine = &thread->machine;
	const struct process *process = thread->process;
	const struct watched_call *call = watched_call_find(machine->arch, machine->call);

	if (process->tracer->filtered && g_str_equal(machine_call_name(machine), "clone"))
		machine_set_first_argument(thread->tid, machine,
					   machine->arguments[0] & ~(uint64_t)CLONE_UNTRACED);
	if (process->ours || process->ended || !channel_is_heard(process->tracer->channel))
		return;
	thread->call = (struct raw_call){ .call = call };
	memcpy(thread->call.arguments, machine->arguments, sizeof(machine->arguments));
	if (!call || call->via == VIA_SIGWAIT)
		read_begin(thread);
	else if (via_is_send(call->via))
		send_begin(thread);
	else if (watched_call_matters(call, machine->arguments))
		setting_begin(thread);
}

static void call_end(struct thread *thread, int64_t result)
{
	void (*end)(struct thread *) = thread->call_end;

	thread->call_end = NULL;
	thread->call.result = result;
	if (end)
		end(thread);
}

void filter_stop(struct thread *thread)
{
	unsigned long mark;

	if (ptrace(PTRACE_GETEVENTMSG, thread->tid, 0, &mark) < 0)
		return;
	thread->in_call = true;
	thread->entry_may_follow = true;
	thread->call_began = thread->process->tracer->now;
	/* What the target's own filter leaves to a tracer fails with ENOSYS when there is none. */
	if (mark != FILTER_MARK)
		machine_drop_call(thread->tid, &thread->machine);
	else
		call_begin(thread);
}

/*
 * Before Linux 4.8 the entry stop follows the filter's, and since then it comes first. Both orders
 * work without knowing which applies: if an exit with ENOSYS is taken for that late entry, the call
 * ends at the thread's next stop, with the same result.
 */
void call_stop(struct thread *thread)
{
	const struct tracer *tracer = thread->process->tracer;
	bool like_entry = thread->machine.result == -ENOSYS;
	bool late_entry = thread->entry_may_follow && like_entry;

	thread->entry_may_follow = false;
	if (late_entry)
		return;
	if (!thread->in_call && like_entry) {
		thread->in_call = true;
		thread->call_began = tracer->now;
		if (tracer->full && !tracer->filtered)
			call_begin(thread);
		return;
	}
	thread->in_call = false;
	call_end(thread, thread->machine.result);
	restart_call_ended(thread);
	if (thread->machine.result != -EINTR)
		thread->call_began = 0;
}

void call_leave(struct thread *thread)
{
	thread->in_call = false;
	thread->entry_may_follow = false;
	call_end(thread, -ENOSYS);
}
