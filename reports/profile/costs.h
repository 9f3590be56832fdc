/* Self and total samples, by name. */
#pragma once

#include "core/base.h"

/* What samples are attributed to: a function, or in other views a module, thread or line. */
struct cost {
	const char *name;  /* interned */
	const char *place; /* interned; for a function, its module's path */
	uint64_t self;     /* samples taken in it */
	uint64_t total;    /* samples with it anywhere on the stack, each counted once */
	uint32_t number;   /* dense from 0 */
	uint32_t active;   /* for a tally: its frames in the latest stack */
	uint64_t stamp;    /* for costs_charge: the last stack that added to `total` */
};

struct costs {
	GPtrArray *all; /* struct cost, by number */
	GHashTable *by_name;
	uint64_t stamp;
};

void costs_init(struct costs *costs);
void costs_clear(struct costs *costs);

/* Finds or adds one. The strings need not be interned. */
struct cost *costs_find(struct costs *costs, const char *name, const char *place);

/* The same, faster, for strings that are. */
struct cost *costs_find_interned(struct costs *costs, const char *name, const char *place);

/* Charges one stack frame by frame, from the innermost, which has `level` 0. */
static inline void costs_charge(struct costs *costs, struct cost *cost, uint32_t level,
				uint64_t count)
{
	if (!level) {
		costs->stamp++;
		cost->self += count;
	}
	if (cost->stamp != costs->stamp) {
		cost->stamp = costs->stamp;
		cost->total += count;
	}
}

/* Borrowed costs by falling self, then total; or with `by_total` the other way round. */
GPtrArray *costs_rank(const struct costs *costs, bool by_total);

/* The first few of them by self, without sorting the rest, and none whose self is 0. */
GPtrArray *costs_hottest(const struct costs *costs, unsigned limit);

/* The last component of a cost's place. */
const char *cost_place_name(const struct cost *cost);
