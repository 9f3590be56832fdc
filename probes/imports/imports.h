/* Files that other tools wrote, as events. */
#pragma once

#include "core/event.h"

/* Completes "expected ..." in messages. */
#define INPUTS_EXPECTED                                                                           \
	"a recording, perf.data, a core file, an audit log (lines with type=... msg=audit(...)) " \
	"or a kernel log (dmesg, journalctl -k, syslog)"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct import_options {
	const char *const *search_dirs; /* for the binaries that a file names */
	const char *const *hosts;       /* the names of the host whose log lines to read, or NULL */
	bool no_samples;                /* they would be dropped, so need not be unwound */
};

/*
 * Each reader emits an EVENT_START first, and leaves ids at 0 for its caller to give. Damage is
 * no failure: it becomes an EVENT_DAMAGE. `path` is for messages.
 */
struct importer {
	const char *name;
	bool (*detect)(const void *bytes, size_t size);
	bool (*parse)(const char *path, GBytes *bytes, const struct import_options *options,
		      struct event_sink sink, GError **error);
};

extern const struct importer perf_data_importer;
extern const struct importer core_importer;
extern const struct importer log_importer;
