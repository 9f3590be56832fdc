/* What grew and what shrank between two profiles. */
#pragma once

#include "core/text.h"
#include "reports/profile/profile.h"

struct diff;

/*
 * Compares each function's cost for each second of its run: self, or `by_total`. Functions match
 * by name and module name, so builds may differ. The profiles must be finished, and outlive it.
 * Fails if their samples measure different things.
 */
struct diff *diff_new(const struct profile *before, const struct profile *after, bool by_total,
		      GError **error);
void diff_free(struct diff *diff);

/* Prints at most `limit` functions that grew, and as many that shrank. */
void diff_print(const struct diff *diff, unsigned limit, const struct terminal *terminal);

/* Every function, from the largest change. A new reference. */
json_t *diff_json(const struct diff *diff);
