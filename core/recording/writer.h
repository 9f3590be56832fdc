/* Writes a recording. One thread at a time may call it, and it never waits for the disk. */
#pragma once

#include "core/event.h"

/* The `holder` of a checkpoint's copies that are about no one process. */
#define HOLDER_RECORDING (-1)

struct writer;

struct writer_options {
	const char *path;
	/* Optional. Called at each checkpoint, to emit copies of the events that make the state. */
	void (*restate)(void *context, struct event_sink sink);
	void *context;
};

/* Moves an old file at the path aside, and refuses a live recording. */
struct writer *writer_open(const struct writer_options *options, GError **error);

/* Events come with their ids; samples need none. */
void writer_add(struct writer *writer, const struct event *event);

/* Makes a checkpoint now. */
void writer_checkpoint(struct writer *writer);

/* Hands what is due to the disk. Call it at least every 50 ms. Fails once a write has failed. */
bool writer_tick(struct writer *writer, GError **error);

/* Bytes on disk so far, and bytes still waiting for it. */
uint64_t writer_size(struct writer *writer);
uint64_t writer_backlog(struct writer *writer);

/* Writes what is left, which should end with an EVENT_END, waits for that and frees the writer. */
bool writer_close(struct writer *writer, GError **error);

/* For a recording that never began: removes the file and puts the old one back. */
void writer_discard(struct writer *writer);
