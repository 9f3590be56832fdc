/* The ways to look at a profile in a terminal. */
#pragma once

#include "reports/profile/profile.h"

struct view_options {
	unsigned limit;       /* rows of a table */
	double min_percent;   /* of the samples, below which a tree's branches are summed up */
	const char *function; /* whose callers and callees to show */
};

struct view {
	const char *name;
	void (*print)(struct profile *profile, const struct view_options *options,
		      const struct terminal *terminal);
	bool needs_lines;
};

/* Ends with a NULL name. The first is the default. */
extern const struct view views[];

void top_down_print(struct profile *profile, const struct view_options *options,
		    const struct terminal *terminal);
void bottom_up_print(struct profile *profile, const struct view_options *options,
		     const struct terminal *terminal);

/* The costs of the functions that a user means by `name`. Fails if none, or if that is unclear. */
GPtrArray *neighbours_choose(const struct profile *profile, const char *name, GError **error);

/* Prints each of them with its callers and callees. */
void neighbours_print(struct profile *profile, const GPtrArray *functions, unsigned limit,
		      const struct terminal *terminal);

/* Prints the totals of the first `limit` costs under the two headings, and how many are left. */
void totals_print(const struct profile *profile, const struct costs *costs, const char *name,
		  const char *place, unsigned limit, const struct terminal *terminal);
