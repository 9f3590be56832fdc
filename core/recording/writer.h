/* Writes a recording. One thread at a time may call it, and it never waits for the disk. */
#pragma once

#include "core/event.h"

struct writer;

struct writer_options {
	const char *path;  /* the file, or with `max_size` a folder of segments */
	uint64_t max_size; /* of all segments together; 0 for one file without a limit */
	/* Called at each checkpoint, to emit copies of the events that make up the present state.
	 */
	void (*restate)(void *context, struct event_sink sink);
	void *context;
};

/* Moves an old recording at the path aside, and refuses a live one. */
struct writer *writer_open(const struct writer_options *options, GError **error);

/* Events need rising ids, which the caller gives; samples need none. */
void writer_add(struct writer *writer, const struct event *event);

/* Hands what is due to the disk. Call it at least every 50 ms. Fails once a write has failed. */
bool writer_tick(struct writer *writer, GError **error);

/* Bytes on disk so far. */
uint64_t writer_size(const struct writer *writer);

/* Writes what is left, which should end with an EVENT_END, and frees the writer. */
bool writer_close(struct writer *writer, GError **error);
