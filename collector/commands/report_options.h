/* The options that `collect report` and `collect diff` share. */
#pragma once

#include "probes/imports/inputs.h"
#include "reports/profile/filter.h"

struct reading {
	/* As given. */
	char *pid;
	char *thread;
	char *since;
	char *until;
	char *last;
	char **search_dirs;
	gboolean inlined;
	int limit;
	/* Set by reading_check. */
	struct filter filter;
	uint64_t last_span;
	unsigned rows;
};

#define READING_DEFAULTS ((struct reading){ .limit = 25 })

/* `own`, then the shared entries, which fill in `reading`. The caller frees it. */
GOptionEntry *reading_entries(struct reading *reading, const GOptionEntry *own);

/* A failure is a mistake in usage. */
bool reading_check(struct reading *reading, GError **error);

struct inputs *reading_open(const struct reading *reading, const char *const *paths,
			    GError **error);

/* The filter for these inputs; with --last, it takes a pass over them. */
bool reading_filter(const struct reading *reading, const struct inputs *inputs,
		    struct filter *filter, GError **error);

void reading_clear(struct reading *reading);

typedef struct reading Reading;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)
