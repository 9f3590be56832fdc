/* Decodes the kernel's perf records, whether they come from a ring or from a perf.data file. */
#pragma once

#include "core/stacks/spaces.h"

#include <linux/perf_event.h>

struct perf_sample {
	uint64_t id;
	uint64_t period;
	uint64_t ip;
	const void *raw;
	size_t raw_size;
	struct unwind_input input;
};

/* Points into the bytes that it was decoded from, and for a sample without a chain into itself. */
struct perf_record {
	uint32_t type; /* PERF_RECORD_; MMAP2 reads as MMAP, and LOST_SAMPLES as LOST */
	bool kernel;   /* a sample taken in the kernel, or a mapping of the kernel's */
	pid_t pid;
	pid_t tid;
	uint64_t time;
	union {
		struct perf_sample sample;
		struct {
			struct mapping mapping;
			bool executable;
		} map;
		struct {
			const char *name;
			bool exec;
		} comm;
		struct {
			pid_t pid;
			pid_t tid;
		} parent; /* of FORK */
		uint64_t lost;
	};
};

/*
 * `header` is aligned to 8 bytes and followed by the rest of its `size`; `attr` describes the event
 * that wrote it. False if the record is malformed. Types that we have no use for decode to their
 * type and time.
 */
bool perf_record_decode(const struct perf_event_attr *attr, const struct perf_event_header *header,
			struct perf_record *record);

/* The same record's time alone, or 0. */
uint64_t perf_record_time(const struct perf_event_attr *attr,
			  const struct perf_event_header *header);

/* The id of the event that wrote it, or 0. All events of one file keep it in the same place. */
uint64_t perf_record_id(const struct perf_event_attr *attr, const struct perf_event_header *header);
