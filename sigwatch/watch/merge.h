/*
 * Joins audit's view of sends to another back end's events, so that no signal shows twice. Audit
 * sees the whole host: its sends are kept if they are to or from a process that the other events
 * introduce, so all of those must pass through here too.
 */
#pragma once

#include "core/event.h"

/* A sender's record is written as its call returns, and its victim may have taken its CPU. */
#define MERGE_PATIENCE (500 * NS_PER_MS)

/* How often to tick a merge that holds or awaits something. */
#define MERGE_TICK_NS (4 * NS_PER_MS)

struct merge;

struct merge *merge_new(struct event_sink output);

/* An event sink's function, with the merge as its context. It may hold an event back briefly. */
void merge_add(void *context, const struct event *event);

/* Emits what has waited long enough. Called after each round of draining. */
void merge_tick(struct merge *merge);

/* Whether it holds events back, and so wants its next tick soon. */
bool merge_is_holding(const struct merge *merge);

/*
 * Whether an event still waits for audit, whose record of a kill can come after the death. Keep
 * draining until it does not, which takes half a second at most, before closing the probes.
 */
bool merge_is_waiting(struct merge *merge);

/* Emits the rest, and frees the merge. */
void merge_close(struct merge *merge);
