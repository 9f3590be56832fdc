/* The settings, the ring, and who gets room in it under pressure. */
#pragma once

#include "probes/bpf/kernel.bpf.h"
#include "probes/bpf/notes.h"

const volatile struct settings settings;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct losses losses;
__u32 reader_woken; /* the reader clears this when it has caught up */

/* A nearly empty ring can't fill in this time, so a storm need not ask again for each note. */
#define ROOMY_NS 100000
static __u64 roomy_until;

/* How full the ring may be, in eighths, for a note to enter. */
enum priority {
	PRIORITY_STACK = 3,
	PRIORITY_ROUTINE = 6,
	PRIORITY_STEP = 7,
	PRIORITY_VITAL = 8,
};

INLINE bool ring_has_room(enum priority priority)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) <= (settings.ring_bytes / 8) * priority;
}

INLINE struct note note_head(enum note_type type, __u64 time, int pid, int tid)
{
	return (struct note){ time, type, 0, bpf_get_smp_processor_id(), pid, tid, pid };
}

/* For an attachment to the note of this `time`. The caller ends it with attachment_end. */
INLINE void *attachment_begin(enum note_type type, __u64 time, __u64 size)
{
	struct note *note = bpf_ringbuf_reserve(&ring, size, 0);

	if (note)
		*note = note_head(type, time, 0, 0);
	return note;
}

INLINE void attachment_end(void *note, bool keep)
{
	if (keep)
		bpf_ringbuf_submit(note, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_discard(note, BPF_RB_NO_WAKEUP);
}

/* A wake-up costs more than everything else here, so the reader gets one only when it lags. */
INLINE bool note_send(void *note, __u64 size, enum priority priority, bool urgent)
{
	__u64 time = ((struct note *)note)->time, used = 0;

	if (time >= roomy_until) {
		used = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
		if (used <= settings.ring_bytes / 16)
			roomy_until = time + ROOMY_NS;
	}
	if (used > settings.ring_bytes / 16 && !reader_woken) {
		reader_woken = true;
		urgent = true;
	}
	if (used <= (settings.ring_bytes / 8) * priority &&
	    !bpf_ringbuf_output(&ring, note, size, urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		return true;
	__sync_fetch_and_add(priority == PRIORITY_ROUTINE ? &losses.signals : &losses.events, 1);
	return false;
}

#define SEND(note, priority) note_send(&(note), sizeof(note), priority, false)

INLINE __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}
