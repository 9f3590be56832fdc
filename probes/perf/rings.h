/* One perf ring for each CPU, read as a single stream in the order of time. */
#pragma once

#include "core/base.h"

#include <linux/perf_event.h>

struct rings;

/*
 * Opens `attr` for `pid` on each online CPU, and maps a ring of `size` bytes on each: less where
 * there are many CPUs, or where the limit on locked memory allows no more.
 */
struct rings *rings_open(const struct perf_event_attr *attr, pid_t pid, size_t size,
			 GError **error);

/* Accepts NULL. */
void rings_close(struct rings *rings);

size_t rings_count(const struct rings *rings);
size_t rings_size(const struct rings *rings);
int rings_cpu(const struct rings *rings, size_t ring);

/* False once a CPU without a ring is online. */
bool rings_cover_cpus(const struct rings *rings);

/* Polls readable each time half of the ring has been written; a quarter, if it is smaller than
 * asked. */
int rings_fd(const struct rings *rings, size_t ring);

/* Sends to a ring the records of another event of the same CPU and clock. False with errno. */
bool rings_connect(const struct rings *rings, size_t ring, int fd);

/* The record is valid, in place, for the length of the call. */
typedef void ring_reader(void *context, size_t ring, const struct perf_event_header *header);

/* Hands over what has been written up to the time `until`. `attr` gives the records' layout. */
void rings_read(struct rings *rings, const struct perf_event_attr *attr, uint64_t until,
		ring_reader *reader, void *context);

/* Whether records may have been dropped that no later record has told of. */
bool rings_ended_full(const struct rings *rings);
