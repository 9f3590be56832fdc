/* What a perf.data file says about itself: its events, its host, and where its records lie. */
#pragma once

#include "probes/perf/record.h"

#define PERF_FILE_EVENTS_MAX 4096

/* The records that perf adds to the kernel's. */
enum perf_own_record {
	OWN_RECORD_FIRST = 64,
	OWN_RECORD_ATTR = 64,
	OWN_RECORD_TRACING_DATA = 66,
	OWN_RECORD_BUILD_ID = 67,
	OWN_RECORD_FINISHED_ROUND = 68,
	OWN_RECORD_AUXTRACE = 71,
	OWN_RECORD_FEATURE = 80,
	OWN_RECORD_COMPRESSED = 81,
	OWN_RECORD_COMPRESSED_PADDED = 83,
	OWN_RECORD_END = 96,
};

/* How the file falls short of what perf would have written at a clean end. */
enum perf_file_state {
	PERF_FILE_WHOLE,
	PERF_FILE_UNFINISHED, /* the header was never given the size of the records */
	PERF_FILE_RECORDS_CUT,
	PERF_FILE_TRAILER_CUT,
};

struct perf_file_event {
	struct perf_event_attr attr;
	char *name; /* or NULL */
};

struct perf_file {
	const uint8_t *bytes;
	size_t size;
	size_t records_start;
	size_t records_end;
	uint64_t records_promised; /* the size that the header gives */
	enum perf_file_state state;
	GPtrArray *events;        /* of struct perf_file_event */
	GHashTable *events_by_id; /* of the same */
	GHashTable *build_ids;    /* GBytes, by path */
	char *host;
	char *release;
	char *machine;
	int64_t wall_offset; /* from the records' clock to 1970; 0 if unknown */
	bool more_events;    /* than PERF_FILE_EVENTS_MAX */
	bool split;          /* the samples are in other files of its folder */
};

bool perf_file_detect(const void *bytes, size_t size);

/* Reads all but the records. Clear the file even after a failure. */
bool perf_file_open(struct perf_file *file, const char *path, GBytes *bytes, GError **error);
void perf_file_clear(struct perf_file *file);

/* Takes one of perf's own records, in which a file written to a pipe has what a header would. */
void perf_file_learn(struct perf_file *file, const struct perf_event_header *header);

/* The event that wrote one of the kernel's records; NULL if the file describes none. */
const struct perf_file_event *perf_file_event_of(const struct perf_file *file,
						 const struct perf_event_header *header);
