/* Fits what the user asked for to what this machine and this user can do. */
#pragma once

#include "collector/sampler/sampler.h"
#include "probes/perf/rings.h"

struct plan {
	struct perf_event_attr attr; /* of every event that writes to the rings */
	const struct event_kind *event;
	struct rings *rings; /* the caller's to close, even after a failure */
};

bool plan_make(struct plan *plan, const struct sampler_options *options,
	       const struct targets *targets, GError **error);

/* Emits the EVENT_SAMPLING, and a blind spot for each thing that had to be given up. */
void plan_announce(const struct plan *plan, const struct sampler_options *options,
		   struct event_sink sink);

/* Emits an EVENT_BLIND_SPOT of the sampler's. */
void plan_blind_spot(struct event_sink sink, const char *text, const char *remedy);
