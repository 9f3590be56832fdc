/* The hooks at fork, exec and exit, and the snapshot of processes that were there already. */
#pragma once

#include "probes/bpf/identity.bpf.h"
#include "probes/bpf/stacks.bpf.h"
#include "probes/bpf/state.bpf.h"

#include <linux/sched.h>

enum {
	NUMBER_CLONE3 = 435,
	NUMBER_EXIT_GROUP = 231,
	NUMBER_EXIT_GROUP_COMPAT = 252,
};

/* The reader waits for these, so their exits wake it. */
#define AWAITED_MAX 8
__s32 awaited[AWAITED_MAX];

#define ACTIONS_AT_ONCE 4

struct mask_walk {
	__u64 actions;
	__u64 ignored;
};

static long ignored_step(__u32 step, struct mask_walk *walk)
{
	struct kernel_sigaction actions[ACTIONS_AT_ONCE];

	bpf_probe_read_kernel(actions, sizeof(actions),
			      (void *)walk->actions + step * sizeof(actions));
#pragma unroll
	for (int i = 0; i < ACTIONS_AT_ONCE; i++)
		walk->ignored |= (__u64)(actions[i].handler == 1) << (step * ACTIONS_AT_ONCE + i);
	return 0;
}

INLINE __u64 pending_mask(__u64 task)
{
	return PEEK(task_struct, task, pending.signal.sig[0]) |
	       PEEK(task_struct, task, signal, shared_pending.signal.sig[0]);
}

GLOBAL int masks_read(__u64 task, struct program_note *note)
{
	struct mask_walk walk = { actions_of(task), 0 };

	if (!note)
		return 0;
	bpf_loop(64 / ACTIONS_AT_ONCE, ignored_step, &walk, 0);
	note->ignored = walk.ignored;
	note->blocked = PEEK(task_struct, task, blocked.sig[0]);
	note->pending = pending_mask(task);
	return 0;
}

/* Begins to watch a process that came under --all or --cgroup without a watched parent. */
GLOBAL int process_join(__u64 task)
{
	__u64 leader = (__u64)PEEK(task_struct, task, group_leader);
	int pid = thread_number(leader);

	if (!task_is_wanted(leader) || !watch_begin(pid))
		return 0;

	struct program_note note = { note_head(NOTE_JOIN, bpf_ktime_get_ns(), pid, pid),
				     stamp_other(leader) };

	identity_send(leader, note.identity);
	masks_read(leader, &note);
	SEND(note, PRIORITY_VITAL);
	process_state_send(leader, note.note.time);
	return thread_state_send(leader, note.note.time);
}

INLINE bool clone_clears_handlers(struct task_struct *current)
{
	struct user_registers *registers = current_registers(current);
	__u64 flags = 0;

	if (registers->orig_ax == NUMBER_CLONE3)
		bpf_probe_read_user(&flags, sizeof(flags),
				    (void *)call_argument(registers, call_is_compat(current), 0));
	return flags & CLONE_CLEAR_SIGHAND;
}

/* Arguments: parent, child. The child has not run yet. */
SEC("hook/sched_process_fork")
int process_forked(__u64 *context)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct task_struct *child = (struct task_struct *)context[1];
	int pid = pid_of(current), child_tid = tid_of(child);
	bool thread = child->tgid == current->tgid;

	if (!thread)
		arguments_keep();
	if (!is_watched(pid)) {
		/* The reader may have marked this number for a process that was already gone. */
		if (is_watched(child_tid))
			watch_end(child_tid);
		if (!thread && settings.wide)
			process_join(address_of(child));
		return 0;
	}

	struct fork_note note = {
		.note = note_head(NOTE_FORK, bpf_ktime_get_ns(), pid, tid_of(current)),
		.start_ns = child->start_boottime,
		.blocked = child->blocked.sig[0],
		.child = child_tid,
		.inner_pid = thread ? 0 : inner_number(address_of(child)),
		.thread = thread,
		.handlers_cleared = clone_clears_handlers(current),
	};

	if (thread || watch_begin(child_tid))
		SEND(note, PRIORITY_VITAL);
	return 0;
}

/* Arguments: cgroup, its path, task. */
SEC("hook/cgroup_attach_task")
int process_moved(__u64 *context)
{
	process_join(word_at((__u64)&context[2]));
	return 0;
}

INLINE bool privilege_was_withheld(__u64 program, __u32 euid)
{
	__u64 inode = (__u64)PEEK(linux_binprm, program, file, f_inode);

	return PEEK(linux_binprm, program, unsafe) & LSM_UNSAFE_PTRACE &&
	       PEEK(inode, inode, i_mode) & MODE_SETUID && PEEK(inode, inode, i_uid.val) != euid;
}

/* Arguments: task, its old tid, the program. */
SEC("hook/sched_process_exec")
int process_executed(__u64 *context)
{
	struct task_struct *current = bpf_get_current_task_btf();
	__u64 task = bpf_get_current_task();
	int pid = pid_of(current);

	/* The kernel starts its own helpers as kernel threads. */
	if (settings.wide && !is_watched(pid))
		process_join(task);
	if (!is_watched(pid))
		return 0;

	__u64 time = bpf_ktime_get_ns();
	struct program_note note = { note_head(NOTE_EXEC, time, pid, pid),
				     identify(current, PRIORITY_STEP) };
	struct credentials_note now = { note_head(NOTE_CREDENTIALS, time, pid, pid) };

	masks_read(task, &note);
	credentials_read(&now.credentials);
	/* The tracepoint gives only the initial namespace's number. */
	note.old_tid = settings.pid_namespace ? pid : (int)context[1];
	note.privilege_withheld =
		privilege_was_withheld(word_at((__u64)&context[2]), now.credentials.euid);
	SEND(note, PRIORITY_VITAL);
	if (!now.credentials.dumpable)
		SEND(now, PRIORITY_STEP);
	timers_send(task, time);
	descriptors_send(task, time);
	return 0;
}

INLINE bool is_awaited(int pid)
{
	bool found = false;

	for (int i = 0; i < AWAITED_MAX; i++)
		found |= awaited[i] == pid;
	return found;
}

/* Runs in each thread, before its files are closed. */
SEC("hook/sched_process_exit")
int process_exited(__u64 *context)
{
	struct task_struct *current = bpf_get_current_task_btf();
	int pid = pid_of(current);

	if (!is_watched(pid))
		return 0;

	bool together = current->signal->flags & SIGNAL_GROUP_EXIT;
	__u64 number = current_registers(current)->orig_ax;
	struct exit_note note = {
		.note = note_head(NOTE_THREAD, bpf_ktime_get_ns(), pid, tid_of(current)),
		.blocked = current->blocked.sig[0],
		.pending = pending_mask(bpf_get_current_task()),
		.wait_status = together ? current->signal->group_exit_code : current->exit_code,
	};

	/* Before Linux 6.16 the memory is gone by now, and no stack is attached. */
	if (note.wait_status >> 8 &&
	    number == (call_is_compat(current) ? NUMBER_EXIT_GROUP_COMPAT : NUMBER_EXIT_GROUP)) {
		stack_attach(note.note.time, false);
		note.memory_gone = !current->mm;
		note.note.type = NOTE_EXIT_CALL;
		SEND(note, PRIORITY_STEP);
		note.note.type = NOTE_THREAD;
	}
	if (current->signal->live.counter) {
		if (!together)
			SEND(note, PRIORITY_STEP);
		return 0;
	}
	/* Two threads can both find that none is left. */
	if (!watch_end(pid))
		return 0;
	files_send(note.note.time, note.wait_status);
	note.note.type = NOTE_EXIT;
	note_send(&note, sizeof(note), PRIORITY_VITAL, is_awaited(pid));
	return 0;
}

SEC("iter/task")
int task_visited(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || !is_watched(pid_of(task)))
		return 0;
	if (task->pid == task->tgid)
		process_state_send(address_of(task), bpf_ktime_get_ns());
	thread_state_send(address_of(task), bpf_ktime_get_ns());
	return 0;
}
