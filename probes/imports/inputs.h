/* The one way that readers take the files a user names: any mix of kinds, as one story. */
#pragma once

#include "core/recording/reader.h"
#include "probes/imports/imports.h"

struct inputs;

/*
 * Opens `paths`, a NULL-terminated list of recordings, folders of recordings, perf.data files,
 * cores and logs; "-" is standard input. Fails on a file that can't be read or is none of those.
 */
struct inputs *inputs_open(const char *const *paths, const struct import_options *options,
			   GError **error);

/* Adds one more. */
bool inputs_add(struct inputs *inputs, const char *path, GError **error);

/*
 * Adds a log of this host, which may be empty. Its uptimes count from `boot_time`, if not 0. One
 * that is `shared` may hold other hosts' lines; in any other, the host's name may change.
 */
void inputs_add_log(struct inputs *inputs, const char *name, GBytes *bytes, uint64_t boot_time,
		    bool shared);

/* False if they are all perf's, which records no death. */
bool inputs_may_hold_deaths(const struct inputs *inputs);

/*
 * Emits the wanted parts, and may be called again. EVENT_DAMAGE comes whichever parts were asked
 * for. Recordings are streamed, and so is a perf.data file that comes alone.
 *
 * Every event but a sample has an id, and a recording that comes alone keeps its own. The events
 * of several files are put on one clock, each file opens with its EVENT_START, and what two of
 * them both show is emitted once.
 */
bool inputs_emit(const struct inputs *inputs, enum recording_part parts, struct event_sink sink,
		 GError **error);

void inputs_close(struct inputs *inputs);

typedef struct inputs Inputs;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inputs, inputs_close)

/* Opens, emits and closes. */
bool inputs_read(const char *const *paths, enum recording_part parts,
		 const struct import_options *options, struct event_sink sink, GError **error);
