/* The part of a recording that a report covers. */
#pragma once

#include "core/event.h"

/* All zero: everything. */
struct filter {
	pid_t pid;
	pid_t tid;
	const char *thread_name; /* events name no thread, so this narrows samples only */
	uint64_t since;          /* nanoseconds from the recording's start */
	uint64_t until;          /* 0: its end */
	const char *window;      /* how the times were chosen, if not by the user */
};

/* Where a recording's time counts from: its first EVENT_START, and until then its first event. */
struct time_origin {
	uint64_t time;
	bool settled;
};

static inline void time_origin_note(struct time_origin *origin, const struct event *event)
{
	if (!origin->settled && (!origin->time || event->type == EVENT_START))
		*origin = (struct time_origin){ event->time, event->type == EVENT_START };
}

/* `origin` is the time of the recording's start. A signal belongs to its sender too. */
bool filter_accepts(const struct filter *filter, const struct event *event, uint64_t origin);

/* "Only pid 7, from 1.000 s to 2.000 s.", or NULL for everything. Raw; the caller frees it. */
char *filter_describe(const struct filter *filter);

/* Finds the death that `--last` counts back from. */
struct ending;

/* With `pid` 0, any process's. */
struct ending *ending_new(pid_t pid);

/* An event sink's function, with the ending as its context. */
void ending_add(void *context, const struct event *event);

/*
 * Narrows `filter` to the `span` before the last death by a signal, else before the last exit,
 * else before the end of the recording. Frees the ending.
 */
void ending_apply(struct ending *ending, uint64_t span, struct filter *filter);
