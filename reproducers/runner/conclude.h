/* From a finished run on this kernel to its result. */
#pragma once

#include "reproducers/runner/plan.h"
#include "reproducers/runner/run.h"

/* One pass over the plan's reproducers. */
struct round {
	const struct plan *plan;
	const char *scratch;
	const char *keep; /* or NULL */
};

/* What sigwatch had to say. Strings are interned. */
struct testimony {
	json_t *explanation;
	const char *problem;   /* why there is none */
	bool refused;          /* the watcher can't work here, which is no failure */
	const char *recording; /* where it was kept */
};

/* Runs `sigwatch COMMAND --json ARGUMENT`. */
void testimony_ask(struct testimony *testimony, const char *command, const char *argument);

/* Explains the recording of `watcher` and keeps it as NAME.swr. Fails only if it can't be kept. */
bool testimony_take(struct testimony *testimony, const struct round *round,
		    const struct run *watcher, const char *name, GError **error);

void testimony_clear(struct testimony *testimony);

#define auto_testimony __attribute__((cleanup(testimony_clear))) struct testimony

void conclude(const struct round *round, const struct reproducer *reproducer, const struct run *run,
	      const struct testimony *testimony, struct result *result);
