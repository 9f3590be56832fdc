/* What to run, and the two places to run it. */
#pragma once

#include "reproducers/catalogue/catalogue.h"
#include "reproducers/runner/results.h"

struct plan {
	GPtrArray *reproducers;
	const char *backend; /* NULL: the watcher chooses, here and for `depth` */
	const char *depth;
	int repeat;
	uint64_t limit_ns; /* for each run */
	const char *keep;  /* the folder for recordings, or NULL */
	bool together;     /* one watcher for all that are launched, and one for all attached to */

	/* For guests. */
	const char *const *with; /* more programs, files and folders */
	const char *kernel_arguments;
	bool emulate;
};

/* Whether `together` covers it. */
static inline bool reproducer_can_share(const struct reproducer *reproducer)
{
	return (reproducer->method == METHOD_LAUNCH || reproducer->method == METHOD_ATTACH) &&
	       !reproducer->backend;
}

/* The time limit for a shared watcher. */
uint64_t plan_batch_limit(const struct plan *plan);

/* The folder under `base` for the recordings of a round, counted from 1. The caller frees it. */
char *round_folder(const char *base, int round);

/* Shows, on a terminal only, what is running. NULL clears the line. */
void progress_show(const char *what);

/* Each fills a column of the matrix, and fails only if no kernel at all could be tested. */
bool plan_run_here(const struct plan *plan, struct matrix *matrix, GError **error);
bool plan_run_in_guest(const struct plan *plan, const char *path, struct matrix *matrix,
		       unsigned column, GError **error);
