/* The view of events as they happen, with repeats folded into counts. */
#pragma once

#include "core/event.h"

struct live;

struct live *live_new(void);
void live_add(struct live *live, const struct event *event);

/* Prints the counts that are due. */
void live_tick(struct live *live);

/* Prints the rest, and frees the view. Accepts NULL. */
void live_close(struct live *live);
