/* Samples running processes from outside, and emits their named stacks. */
#pragma once

#include "probes/perf/event_kinds.h"
#include "probes/probe.h"

#define SAMPLER_FREQUENCY_DEFAULT 1000
#define SAMPLER_STACK_BYTES_DEFAULT 32768
#define SAMPLER_STACK_BYTES_MAX 65528

struct sampler_options {
	const struct event_kind *event; /* NULL: cycles where there is a PMU, else the CPU clock */
	uint32_t frequency;
	uint64_t period;      /* if not 0, the events between samples, in place of a frequency */
	uint32_t stack_bytes; /* to copy for each sample; 0 follows frame pointers alone */
	uint64_t delay_ns;
	const char *program; /* the file that is launched, or NULL */
	const char *const *search_dirs;
};

struct sampler;

/* Emits an EVENT_SAMPLING, then samples and losses from a thread of its own. */
struct sampler *sampler_start(const struct sampler_options *options, const struct targets *targets,
			      struct event_sink sink, GError **error);

/* Emits what is left, and frees the sampler. Accepts NULL. */
void sampler_stop(struct sampler *sampler);
