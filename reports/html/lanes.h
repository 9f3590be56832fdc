/* The lanes of the page's timeline: which actors get one, and in what order. */
#pragma once

#include "reports/exports/roster.h"
#include "reports/html/sieve.h"

/* Beside the shared one. */
#define LANES_MAX 160

struct lanes {
	struct roster *roster;
	GArray *by_actor; /* by actor number */
	json_t *json;
};

/* Those that the verdict cites come first, then the busiest. The rest share the last lane. */
void lanes_init(struct lanes *lanes, struct roster *roster, const struct profile *profile,
		const struct sieve *sieve, json_t *notes);
void lanes_clear(struct lanes *lanes);

/* The lane of an actor in a kept event, or -1 for NULL. */
int lanes_of_actor(const struct lanes *lanes, const struct actor *actor);

int lanes_of_thread(const struct lanes *lanes, const struct sampled_thread *thread);
