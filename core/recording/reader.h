/* Reads a recording, or all that can be saved of one. docs/recording-format.md is the spec. */
#pragma once

#include "core/event.h"

enum recording_part {
	RECORDING_EVENTS = 1,
	RECORDING_SAMPLES = 2,
};

/* Whether a file that starts with these bytes is a recording. */
bool recording_detect(const void *bytes, size_t size);

/*
 * Emits the wanted parts, each in the order written; samples trail events by up to a second.
 * Damage is no failure: it becomes an EVENT_DAMAGE, whichever parts were asked for. A checkpoint's
 * copies (`holder`) are emitted only where what came before them is missing. Fails if the bytes
 * are not a recording. `path` is for messages.
 */
bool recording_parse(const char *path, GBytes *bytes, enum recording_part parts,
		     struct event_sink sink, GError **error);
