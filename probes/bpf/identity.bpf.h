/* Says who a process is while it still exists, and only once for as long as that holds. */
#pragma once

#include "probes/bpf/texts.bpf.h"

#define STAMP_SLOTS 4096
#define ARGUMENT_SLOTS 512
#define KEPT_ARGUMENT_BYTES 1016
#define ANCESTORS 16

/* The reader raises this before it forgets old stamps. */
__u64 stamp_epoch;
static __u64 sent_stamps[STAMP_SLOTS];

/*
 * Another process's memory can't be read from here, and a script is often gone before the reader
 * could ask /proc. But every ancestor forked once, so its arguments are kept then.
 */
struct kept_arguments {
	__u32 key;
	__u32 size;
	char bytes[KEPT_ARGUMENT_BYTES];
};

static struct kept_arguments kept_arguments[ARGUMENT_SLOTS];

INLINE __u32 program_key(__u64 leader)
{
	return mix(PEEK(task_struct, leader, start_boottime),
		   PEEK(task_struct, leader, self_exec_id)) |
	       1;
}

INLINE struct kept_arguments *arguments_slot(__u64 leader)
{
	__u64 slot = (__u32)PEEK(task_struct, leader, tgid) % ARGUMENT_SLOTS;

	OPAQUE(slot);
	return &kept_arguments[slot % ARGUMENT_SLOTS];
}

INLINE long arguments_read(void *buffer, __u64 room)
{
	__u64 memory = (__u64)PEEK(task_struct, bpf_get_current_task(), mm);
	__u64 start = PEEK(mm_struct, memory, arg_start);
	__u64 size = PEEK(mm_struct, memory, arg_end) - start;

	OPAQUE(size);
	if (size > room)
		size = room;
	return memory && !bpf_probe_read_user(buffer, size, (void *)start) ? size : 0;
}

GLOBAL int arguments_keep(void)
{
	__u64 leader = (__u64)PEEK(task_struct, bpf_get_current_task(), group_leader);
	volatile struct kept_arguments *kept = arguments_slot(leader);
	__u32 key = program_key(leader);

	if (kept->key == key)
		return 0;
	kept->key = 0;
	kept->size = arguments_read((void *)kept->bytes, sizeof(kept->bytes));
	kept->key = kept->size ? key : 0;
	return 0;
}

GLOBAL int arguments_attach(__u64 time, __u64 leader, int is_current)
{
	volatile struct kept_arguments *kept = arguments_slot(leader);
	__u32 key = program_key(leader);
	struct text_note *text = text_begin(time, TEXT_ARGUMENTS, FORM_BYTES, PAGE_BYTES);

	if (!text)
		return 0;
	if (is_current)
		text->size = arguments_read(text->bytes, PAGE_BYTES);
	if (!text->size && kept->key == key) {
		text->size = kept->size;
		bpf_probe_read_kernel(text->bytes, sizeof(kept->bytes), (void *)kept->bytes);
		if (kept->key != key)
			text->size = 0;
	}
	attachment_end(text, text->size);
	return 0;
}

INLINE __u64 *stamp_slot(__u64 stamp)
{
	return &sent_stamps[(stamp >> 1) % STAMP_SLOTS];
}

INLINE __u64 stamp_other(__u64 leader)
{
	__u64 stamp = mix(stamp_epoch, PEEK(task_struct, leader, start_boottime));

	stamp = mix(stamp, leader + PEEK(task_struct, leader, self_exec_id));
	stamp = mix(stamp, (__u64)PEEK(task_struct, leader, real_parent));
	return mix(stamp, PEEK(task_struct, leader, cred, uid.val)) | 1;
}

INLINE __u64 stamp_current(struct task_struct *current)
{
	struct task_struct *leader = current->group_leader;
	__u64 *name = (__u64 *)leader->comm;
	__u64 stamp = mix(~stamp_epoch, leader->start_boottime + leader->tgid);

	stamp = mix(stamp, current->self_exec_id << 32 | current->cred->uid.val);
	stamp = mix(stamp,
		    (__u64)current->cgroups->dfl_cgrp->kn->id << 22 ^ leader->real_parent->tgid);
	return mix(mix(stamp, name[0]), name[1]) | 1;
}

struct ancestry_walk {
	__u64 task;
	__u64 stamp;
};

GLOBAL int identity_texts_attach(__u64 time, __u64 task, int is_current)
{
	file_attach(time, (__u64)PEEK(task_struct, task, mm, exe_file));
	arguments_attach(time, (__u64)PEEK(task_struct, task, group_leader), is_current);
	return cgroup_attach(time, TEXT_CGROUP,
			     (__u64)PEEK(task_struct, task, cgroups, dfl_cgrp, kn));
}

GLOBAL int identity_note_send(__u64 time, __u64 task, __u64 stamp, __u64 parent_stamp, int pid)
{
	__u64 leader = (__u64)PEEK(task_struct, task, group_leader);
	struct identity_note *identity = attachment_begin(NOTE_IDENTITY, time, sizeof(*identity));

	if (!identity) {
		__sync_fetch_and_add(&losses.events, 1);
		return false;
	}
	identity->note.pid = pid;
	identity->stamp = stamp;
	identity->parent_stamp = parent_stamp;
	identity->start_ns = PEEK(task_struct, leader, start_boottime);
	identity->inner_pid = inner_number(leader);
	identity->uid = PEEK(task_struct, task, cred, uid.val);
	identity->login_uid = bpf_core_field_exists(AS(task_struct, 0)->loginuid)
				      ? PEEK(task_struct, task, loginuid.val)
				      : -1;
	bpf_core_read(identity->comm, sizeof(identity->comm), &AS(task_struct, leader)->comm);
	attachment_end(identity, true);
	*stamp_slot(stamp) = stamp;
	return true;
}

static long identity_step(__u32 step, struct ancestry_walk *walk)
{
	if (*stamp_slot(walk->stamp) == walk->stamp)
		return 1;

	__u64 parent =
		(__u64)PEEK(task_struct, walk->task, group_leader, real_parent, group_leader);
	__u64 parent_stamp = thread_number(parent) ? stamp_other(parent) : 0;
	__u64 time = bpf_ktime_get_ns();

	identity_texts_attach(time, walk->task, walk->task == bpf_get_current_task());
	if (!identity_note_send(time, walk->task, walk->stamp, parent_stamp,
				process_number(walk->task)))
		return 1;
	*walk = (struct ancestry_walk){ parent, parent_stamp };
	return !parent_stamp;
}

GLOBAL int identity_send(__u64 task, __u64 stamp)
{
	struct ancestry_walk walk = { task, stamp };

	bpf_loop(1 + ANCESTORS, identity_step, &walk, 0);
	return 0;
}

/* Returns the stamp for the current task, having sent its identity if that is news. */
INLINE __u64 identify(struct task_struct *current, enum priority priority)
{
	__u64 stamp = stamp_current(current);

	if (*stamp_slot(stamp) != stamp && ring_has_room(priority))
		identity_send(bpf_get_current_task(), stamp);
	return stamp;
}
