/* Empties the rings: follows the tasks, unwinds each sample in place, and counts what is lost. */
#pragma once

#include "collector/sampler/worker.h"

struct drain;

/* One thread at a time may use it. */
struct drain *drain_new(const struct plan *plan, struct spaces *spaces, struct worker *worker);
void drain_free(struct drain *drain);

/* Before sampling begins: gets ready for the targets, and for `program` if one is launched. */
void drain_prepare(struct drain *drain, const struct targets *targets, const char *program);

/*
 * Leaves out the samples before `time`. Disabled events would tell nothing of forks and execs, and
 * so of the processes that shed them meanwhile.
 */
void drain_skip_until(struct drain *drain, uint64_t time);

void drain_read(struct drain *drain);

/* Hands the samples read so far, and the losses, to the worker. */
void drain_flush(struct drain *drain);

/*
 * Takes the kernel's own count of lost records, because a ring reports only the drops that another
 * record follows. Returns how many of a clock's no full ring accounts for.
 */
uint64_t drain_settle(struct drain *drain, uint64_t lost);
