/* The one way that readers take the files a user names: any mix of kinds, as one story. */
#pragma once

#include "core/recording/reader.h"
#include "probes/imports/imports.h"

/*
 * Emits the wanted parts of `paths`, a NULL-terminated list of recordings, folders of recordings,
 * perf.data files, cores and logs; "-" is standard input. EVENT_DAMAGE comes whichever parts were
 * asked for. Recordings are streamed, and so is any file that comes alone.
 *
 * Every event but a sample has an id, and a recording that comes alone keeps its own. The events
 * of several files are put on one clock, each file opens with its EVENT_START, and what two of
 * them both show is emitted once.
 */
bool inputs_read(const char *const *paths, enum recording_part parts,
		 const struct import_options *options, struct event_sink sink, GError **error);
