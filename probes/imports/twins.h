/* Twins: two sources' views of one thing that happened. */
#pragma once

#include "core/event.h"

/* The process that an event introduces, or 0. */
static inline pid_t event_birth(const struct event *event)
{
	if (event->type == EVENT_FORK)
		return event->fork.thread ? 0 : event->fork.child;
	return event->type == EVENT_PROCESS ? event->pid : 0;
}

/* Whether two events about one process can be the same signal, exit or OOM kill, time aside. */
bool events_are_twins(const struct event *a, const struct event *b);

/* A copy of `kept`, with what only `other` knows filled in. */
const struct event *twin_enrich(const struct event *kept, const struct event *other);
