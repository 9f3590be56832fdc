/* Notices threads that sleep inside a signal handler, without stopping them. */
#pragma once

#include "core/event.h"

struct stuck_watch;

struct stuck_watch *stuck_watch_new(const char *const *search_dirs, struct event_sink sink);
void stuck_watch_free(struct stuck_watch *watch);

/* Takes a delivery. */
void stuck_watch_note(struct stuck_watch *watch, const struct event *event);

/* Emits an EVENT_THREAD for each such thread after a second, and again as its sleep doubles. */
void stuck_watch_tick(struct stuck_watch *watch, uint64_t now);
