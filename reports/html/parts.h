/* The parts of the page's data. Each returns new JSON, and says in `notes` how it was thinned. */
#pragma once

#include "reports/exports/report.h"
#include "reports/html/lanes.h"

/* Pins the events that it cites. */
json_t *verdict_part(const struct report *report, struct sieve *sieve, json_t *notes);

json_t *events_part(const struct report *report, struct sieve *sieve, const struct lanes *lanes,
		    json_t *notes);

/*
 * The functions, their tree, and the series: each pair of a lane and a node that has samples.
 * Fills in `series_by_bucket`. Paths just before `finale`, a time as the page has them, are the
 * last to be shortened.
 */
json_t *stacks_part(struct profile *profile, const struct lanes *lanes, uint64_t finale,
		    uint32_t *series_by_bucket, json_t *notes);

/* When each series was sampled. As JSON text, for the caller to free: it has millions of numbers.
 */
char *slices_part(const struct profile *profile, const uint32_t *series_by_bucket, json_t *notes);
