/* What a process was running in its last moments, from its last samples. */
#pragma once

#include "core/event.h"

#define MOMENTS_SAMPLES 64
#define MOMENTS_SHOWN 3

struct moments {
	uint64_t count;
	uint64_t times[MOMENTS_SAMPLES];
	const struct stack *stacks[MOMENTS_SAMPLES];
};

struct moments_summary {
	unsigned samples;
	uint64_t span;
	unsigned shown;
	struct moment {
		const struct stack *stack; /* the last one seen in this function; borrowed */
		uint32_t level;            /* of its innermost frame outside the kernel */
		unsigned samples;
	} top[MOMENTS_SHOWN];
};

void moments_add(struct moments *moments, const struct event *sample);
void moments_free(struct moments *moments);

/* The level of the caller, or the depth. A run of unnamed frames in one module counts as one. */
uint32_t moment_caller(const struct stack *stack, uint32_t at);

/* The commonest functions of the last second before `end`. Accepts NULL. */
struct moments_summary moments_summarise(const struct moments *moments, uint64_t end);
