/* Software perf events on the calling thread, which need no PMU. */
#pragma once

#include "reproducers/support/scenario.h"

#include <linux/perf_event.h>

/* An event that overflows each `period` of user-mode CPU nanoseconds, or of page faults. */
struct perf_event_attr counter_describe(enum perf_sw_ids kind, uint64_t period);

/* Skips the reproducer if this kernel or this user can't have it. */
int counter_open(struct perf_event_attr *attributes, unsigned long flags);

#define COUNTER_RING_PAGES 16

/* The header page, which COUNTER_RING_PAGES of records follow. */
struct perf_event_mmap_page *counter_map(int fd);

/* Takes this many page faults. */
void pages_touch(unsigned count);
