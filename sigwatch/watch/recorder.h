/* Numbers events, keeps the model that checkpoints restate, and writes them. Thread-safe. */
#pragma once

#include "sigwatch/watch/watch.h"

struct recorder;

struct recorder *recorder_open(const struct watch_options *options, const struct watch_hooks *hooks,
			       GError **error);

/* An event sink's function, with the recorder as its context. */
void recorder_add(void *context, const struct event *event);

/* Call at least every 50 ms. Fails once the file can't be written. */
bool recorder_tick(struct recorder *recorder, GError **error);

/* Whether `pid` is watched and has not ended. */
bool recorder_is_watching(struct recorder *recorder, pid_t pid);

/* Writes the end mark, and frees the recorder. */
bool recorder_close(struct recorder *recorder, const char *reason, GError **error);

/* For a recording that never began. Accepts NULL. */
void recorder_discard(struct recorder *recorder);
