/* What a recorder prints about its samples as it ends. One thread at a time may use it. */
#pragma once

#include "core/event.h"

struct summary;

struct summary *summary_new(void);
void summary_free(struct summary *summary);

/*
 * An event sink's function, with the summary as its context. Takes any event. Memory follows the
 * number of functions, and time the frames that differ from the sample before.
 */
void summary_add(void *context, const struct event *event);

/* Prints the number of samples, losses, truncation and the hottest functions. */
void summary_print(struct summary *summary, FILE *stream);
