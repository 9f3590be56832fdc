/* Pids across namespaces, and the set of watched processes. */
#pragma once

#include "probes/bpf/ring.bpf.h"

#define NAMESPACE_LEVELS 8

/* A bit for each pid. The reader sets those that it attaches to. */
__u64 watched[PID_LIMIT / 64];

__u64 watched_cgroup; /* its id */
__u32 everyone_is_watched;

#define WATCHED_WORD(pid) watched[(__u32)(pid) / 64 % (PID_LIMIT / 64)]
#define WATCHED_BIT(pid) (1ULL << (pid) % 64U)

INLINE bool is_watched(int pid)
{
	return WATCHED_WORD(pid) & WATCHED_BIT(pid);
}

/* Both return whether that changed anything. */
INLINE bool watch_begin(int pid)
{
	return pid &&
	       !(__sync_fetch_and_or(&WATCHED_WORD(pid), WATCHED_BIT(pid)) & WATCHED_BIT(pid));
}

INLINE bool watch_end(int pid)
{
	return __sync_fetch_and_and(&WATCHED_WORD(pid), ~WATCHED_BIT(pid)) & WATCHED_BIT(pid);
}

INLINE __u64 pid_entry(__u64 pid, __u32 level)
{
	return pid + OFFSET(pid, numbers) + level * bpf_core_type_size(struct upid);
}

/* A struct pid's number in the recorder's namespace, or 0. */
GLOBAL int pid_number(__u64 pid)
{
	if (!pid)
		return 0;
	if (!settings.pid_namespace)
		return PEEK(upid, pid_entry(pid, 0), nr);

	__u32 levels = PEEK(pid, pid, level);

#pragma nounroll
	for (__u32 level = 1; level < NAMESPACE_LEVELS && level <= levels; level++)
		if (PEEK(upid, pid_entry(pid, level), ns, ns.inum) == settings.pid_namespace)
			return PEEK(upid, pid_entry(pid, level), nr);
	return 0;
}

GLOBAL int thread_number(__u64 task)
{
	if (!settings.pid_namespace)
		return PEEK(task_struct, task, pid);
	return pid_number((__u64)PEEK(task_struct, task, thread_pid));
}

GLOBAL int process_number(__u64 task)
{
	if (!settings.pid_namespace)
		return PEEK(task_struct, task, tgid);
	return pid_number((__u64)PEEK(task_struct, task, group_leader, thread_pid));
}

/* The same for a task that can be read directly, which is much faster. */
INLINE int tid_of(struct task_struct *task)
{
	return settings.pid_namespace ? thread_number(address_of(task)) : task->pid;
}

INLINE int pid_of(struct task_struct *task)
{
	return settings.pid_namespace ? process_number(address_of(task)) : task->tgid;
}

INLINE __u64 own_pid_entry(__u64 task)
{
	__u64 pid = (__u64)PEEK(task_struct, task, thread_pid);

	return pid_entry(pid, PEEK(pid, pid, level));
}

/* A process's number in its own namespace. */
GLOBAL int inner_number(__u64 task)
{
	__u64 entry = own_pid_entry((__u64)PEEK(task_struct, task, group_leader));

	return PEEK(upid, entry, nr);
}

/* The struct pid that `number` means to the current task. No helper does this before Linux 6.13. */
GLOBAL int pid_find(int number, __u64 *found)
{
	__u64 entry =
		(__u64)PEEK(upid, own_pid_entry(bpf_get_current_task()), ns, idr.idr_rt.xa_head);
	__u32 level = PEEK(task_struct, bpf_get_current_task(), thread_pid, level);

	if (!found)
		return 0;
	/* The namespace's radix tree: inner nodes are tagged with 2, and have 64 slots. */
#pragma nounroll
	for (int depth = 0; depth < 4 && (entry & 3) == 2; depth++) {
		__u32 shift = PEEK(xa_node, entry - 2, shift);

		entry = word_at(entry - 2 + OFFSET(xa_node, slots) +
				((__u32)number >> shift & 63) * 8);
	}
	/* A number past the tree's range lands in another's slot. */
	if (!entry || PEEK(upid, pid_entry(entry, level), nr) != number)
		entry = 0;
	*found = entry;
	return 0;
}

INLINE __u64 link_task(__u64 link, int type)
{
	return link ? link - OFFSET(task_struct, pid_links) - type * 2 * sizeof(__u64) : 0;
}

INLINE __u64 pid_first_link(__u64 pid, int type)
{
	return pid ? word_at(pid + OFFSET(pid, tasks) + type * sizeof(__u64)) : 0;
}

INLINE struct user_registers *current_registers(struct task_struct *current)
{
	return (struct user_registers *)bpf_task_pt_regs(current);
}

INLINE bool call_is_compat(struct task_struct *current)
{
	return current->thread_info.status & TS_COMPAT;
}

INLINE __u64 call_argument(const struct user_registers *registers, bool compat, int index)
{
	/* Each branch loads at a fixed offset, as the verifier demands of kernel pointers. */
#define ARGUMENT(at, native, legacy)                                      \
	if (index == (at)) {                                              \
		__u64 both[2] = { registers->native, registers->legacy }; \
		OPAQUE(both[0]);                                          \
		OPAQUE(both[1]);                                          \
		return compat ? (__u32)both[1] : both[0];                 \
	}
	ARGUMENT(0, di, bx)
	ARGUMENT(1, si, cx)
	ARGUMENT(2, dx, dx)
	ARGUMENT(3, r10, si)
	ARGUMENT(4, r8, di)
	ARGUMENT(5, r9, bp)
#undef ARGUMENT
	return 0;
}

/* The last entry is empty, and stands for every number past it. */
INLINE const volatile struct call_filter *call_filter_of(__u64 number, bool compat)
{
	number = number < CALL_NUMBERS ? number : CALL_NUMBERS - 1;
	OPAQUE(number);
	return &settings.calls[compat ? 1 : 0][number % CALL_NUMBERS];
}

INLINE __u64 kernfs_parent(__u64 node)
{
	if (bpf_core_field_exists(AS(kernfs_node, 0)->parent))
		return (__u64)PEEK(kernfs_node, node, parent);
	return (__u64)PEEK(kernfs_node___rcu, node, __parent);
}

/* Whether a task that nobody watches falls under --all or --cgroup. */
GLOBAL int task_is_wanted(__u64 task)
{
	if (PEEK(task_struct, task, flags) & PF_KTHREAD ||
	    process_number(task) == settings.recorder)
		return false;
	if (!watched_cgroup)
		return everyone_is_watched;

	__u64 node = (__u64)PEEK(task_struct, task, cgroups, dfl_cgrp, kn);

#pragma nounroll
	for (int depth = 0; depth < 32 && node; depth++) {
		if (PEEK(kernfs_node, node, id) == watched_cgroup)
			return true;
		node = kernfs_parent(node);
	}
	return false;
}
