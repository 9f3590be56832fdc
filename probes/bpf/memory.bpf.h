/* The memory behind a signal: what is mapped at a fault, and what ran out in an OOM. */
#pragma once

#include "probes/bpf/texts.bpf.h"

#define ENOENT 2

static long region_found(struct task_struct *task, struct vm_area_struct *area,
			 struct region_note *note)
{
	__u64 file = (__u64)BPF_CORE_READ(area, vm_file);

	note->start = area->vm_start;
	note->end = area->vm_end;
	note->flags = area->vm_flags;
	if (file) {
		note->file_offset = area->vm_pgoff * PAGE_BYTES + note->address - note->start;
		note->file_size = PEEK(file, file, f_inode, i_size);
		/* The path is attached once the mapping's lock is released. */
		note->note.time = file;
	}
	return 0;
}

GLOBAL int region_send(__u64 time, __u64 address)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct region_note note = { note_head(NOTE_REGION, 0, pid_of(current), tid_of(current)),
				    address };
	long result = bpf_find_vma(current, address, region_found, &note, 0);

	if (result && result != -ENOENT)
		return 0;
	file_attach(time, note.note.time);
	note.note.time = time;
	return SEND(note, PRIORITY_STEP);
}

INLINE __u64 resident_pages(__u64 memory)
{
	if (bpf_core_field_exists(AS(mm_struct___atomic_rss, 0)->rss_stat.count))
		return PEEK(mm_struct___atomic_rss, memory, rss_stat.count[0].counter) +
		       PEEK(mm_struct___atomic_rss, memory, rss_stat.count[1].counter) +
		       PEEK(mm_struct___atomic_rss, memory, rss_stat.count[3].counter);
	return PEEK(mm_struct, memory, rss_stat[0].count) +
	       PEEK(mm_struct, memory, rss_stat[1].count) +
	       PEEK(mm_struct, memory, rss_stat[3].count);
}

/*
 * The OOM killer's SIGKILL looks like any other of the kernel's, so the reader decides by the
 * kernel's stack. If it was a cgroup's, the limit hit is the one with the least room left.
 */
GLOBAL int memory_send(__u64 time, __u64 task)
{
	struct memory_note note = { note_head(NOTE_MEMORY, time, process_number(task), 0), -1U >> 1,
				    0, resident_pages((__u64)PEEK(task_struct, task, mm)) };
	__u64 group = 0, tightest = 0;

	note.limit <<= 16;
	if (bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id))
		group = word_at((__u64)PEEK(task_struct, task, cgroups) + OFFSET(css_set, subsys) +
				bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id) *
					sizeof(__u64));
#pragma nounroll
	for (int depth = 0; depth < 12 && group; depth++) {
		__s64 limit = PEEK(mem_cgroup, group, memory.max);
		__s64 usage = PEEK(mem_cgroup, group, memory.usage.counter);

		if (limit - usage < (__s64)(note.limit - note.usage)) {
			note.limit = limit;
			note.usage = usage;
			tightest = group;
		}
		group = (__u64)PEEK(cgroup_subsys_state, group, parent);
	}
	if (tightest)
		cgroup_attach(time, TEXT_CGROUP,
			      (__u64)PEEK(cgroup_subsys_state, tightest, cgroup, kn));
	return SEND(note, PRIORITY_VITAL);
}
