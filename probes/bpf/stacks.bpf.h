/* Attaches the current thread's registers and stack pages to a note, for the reader to unwind. */
#pragma once

#include "probes/bpf/tasks.bpf.h"

#define THREAD_SLOTS 1024
#define SITE_SLOTS 1024
#define STACK_PAGES 8
#define FATAL_STACK_PAGES 24

/* One place in the code gets this many stacks in each window of 2^27 ns. */
#define SITE_STACKS 16
#define SITE_WINDOW_BITS 27

/* What one hook must tell another about a thread. A collision only loses detail. */
struct thread_slot {
	__u32 tid; /* the kernel's own number */
	__u32 doomed_by;
	__s32 doom_code;
	bool fatal_seen; /* for the whole process, in its leader's slot */
	__u64 delivered_ip, delivered_sp;
	__u64 main_sp; /* where it was before it moved to its alternate stack */
} __attribute__((aligned(64)));

static struct thread_slot thread_slots[THREAD_SLOTS];
static __u64 site_uses[SITE_SLOTS];

INLINE struct thread_slot *thread_slot_take(__u32 tid)
{
	struct thread_slot *slot = &thread_slots[tid % THREAD_SLOTS];

	if (slot->tid != tid) {
		slot->tid = tid;
		slot->doomed_by = 0;
		slot->fatal_seen = false;
		slot->delivered_sp = 0;
		slot->main_sp = 0;
	}
	return slot;
}

/* Rations the costly evidence for something that a loop does again and again. */
INLINE bool site_has_budget(__u64 time, __u64 site)
{
	__u64 key = mix(site, time >> SITE_WINDOW_BITS);
	__u64 *uses = &site_uses[(key >> 8) % SITE_SLOTS];

	if ((*uses ^ key) >> 8)
		*uses = key >> 8 << 8;
	if ((__u8)*uses >= SITE_STACKS)
		return false;
	++*uses;
	return true;
}

struct page_walk {
	__u64 time;
	__u64 address;
	__u64 end;
};

/* An unreadable page is no end: a large buffer on the stack may never have been touched. */
static long page_step(__u32 step, struct page_walk *walk)
{
	struct page_note *page = walk->address < walk->end
					 ? attachment_begin(NOTE_PAGE, walk->time, sizeof(*page))
					 : 0;

	if (!page)
		return 1;
	page->address = walk->address;
	walk->address += PAGE_BYTES;
	attachment_end(page, !bpf_probe_read_user(page->bytes, PAGE_BYTES, (void *)page->address));
	return 0;
}

GLOBAL int pages_attach(__u64 time, __u64 sp, __u64 end, int count)
{
	struct page_walk walk = { time, sp & -(__u64)PAGE_BYTES, sp <= end ? end + 1 : -1 };

	bpf_loop(count, page_step, &walk, 0);
	return 0;
}

GLOBAL int stack_attach(__u64 time, int fatal)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct registers_note *note = 0;

	if (!current->mm)
		return 0;
	if (ring_has_room(fatal ? PRIORITY_STEP : PRIORITY_STACK))
		note = attachment_begin(NOTE_REGISTERS, time, sizeof(*note));
	if (!note) {
		__sync_fetch_and_add(&losses.stacks, 1);
		return 0;
	}

	__u64 sp = current_registers(current)->sp;
	__u64 alternate = current->sas_ss_sp, alternate_size = current->sas_ss_size;
	int pages = fatal ? FATAL_STACK_PAGES : STACK_PAGES;

	bpf_probe_read_kernel(note->words, sizeof(note->words), current_registers(current));
	attachment_end(note, true);
	/* A handler that overran its alternate stack is just below it. */
	if (sp + PAGE_BYTES - alternate <= alternate_size + PAGE_BYTES) {
		pages_attach(time, sp, alternate + alternate_size, pages);
		sp = thread_slot_take(current->pid)->main_sp;
	}
	/* Above start_stack lie the arguments and the environment. */
	if (sp)
		pages_attach(time, sp, current->mm->start_stack, pages);
	return 0;
}

/* For a step that may repeat. `what` tells apart the steps taken at one place. */
INLINE bool stack_attach_rationed(__u64 time, struct task_struct *current, __u64 what)
{
	if (!site_has_budget(time, mix(current_registers(current)->sp + what, current->pid)))
		return false;
	stack_attach(time, false);
	return true;
}
