/* Joins audit's view of sends to another back end's events, so that no signal shows twice. */
#pragma once

#include "core/event.h"

struct merge;

struct merge *merge_new(struct event_sink output);

/* An event sink's function, with the merge as its context. It may hold an event back briefly. */
void merge_add(void *merge, const struct event *event);

/* Emits what has waited long enough. Called after each round of draining. */
void merge_tick(struct merge *merge);

/* Emits the rest, and frees the merge. */
void merge_close(struct merge *merge);
