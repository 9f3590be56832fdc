/* The perf events that are open on the targets. Any thread may call these. */
#pragma once

#include "collector/sampler/plan.h"

struct counters;

/* `sink` hears of descendants that may not be sampled. */
struct counters *counters_new(const struct plan *plan, struct event_sink sink);
void counters_free(struct counters *counters);

/* Begins to sample the targets, their threads and their descendants. */
bool counters_open(struct counters *counters, const struct targets *targets, GError **error);

/* Samples a process again after the kernel has removed our events from it. */
bool counters_resume(struct counters *counters, pid_t pid, GError **error);

/* Runs a BPF program before each sample from now on. `living` has the pids being sampled. False if
 * they keep their old events. */
bool counters_set_program(struct counters *counters, int program, const GArray *living);

/* Returns how many records the kernel has dropped in all; 0 before Linux 6.0. */
uint64_t counters_disable(struct counters *counters);
