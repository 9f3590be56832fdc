/* Keeps address spaces current from the kernel's timestamped records of mappings. */
#pragma once

#include "core/stacks/spaces.h"

struct mapping_feed;

/*
 * Opens a dummy perf event on each CPU, which needs the privileges that BPF needs. It follows the
 * processes that `spaces` has, and their descendants; the caller ends them with spaces_exit.
 */
struct mapping_feed *mapping_feed_open(struct spaces *spaces, GError **error);

/*
 * Applies the forks, execs and mappings up to `time` (CLOCK_MONOTONIC), in order. Returns how many
 * records the kernel has lost since the last call.
 */
uint64_t mapping_feed_advance(struct mapping_feed *feed, uint64_t time);

/* Accepts NULL. */
void mapping_feed_close(struct mapping_feed *feed);
