/* The totals of a profile: samples, what was lost or cut short, and each function's share. */
#pragma once

#include "core/event.h"
#include "core/stacks/sources.h"
#include "core/text.h"
#include "reports/profile/costs.h"
#include "reports/profile/terminal.h"

struct tally_step {
	const struct frame *frame;
	struct cost *function;
};

struct tally {
	struct sampling_event sampling; /* `event` is NULL if nothing was sampled */
	uint64_t samples;
	uint64_t period; /* summed over the samples */
	uint64_t ends[STACK_END_COUNT];
	uint64_t lost_samples;
	uint64_t lost_events;
	uint64_t lost_mappings;
	uint64_t throttles;
	uint64_t sampling_stops; /* processes from which the kernel removed our perf events */
	uint64_t damaged_bytes;
	bool cut_short;
	struct costs functions;
	GPtrArray *function_by_frame;
	struct tally_step *path; /* the latest stack, from the root */
	uint32_t depth;
	uint32_t path_room;
	struct sources *sources; /* owned; if set, finds where the functions without names start */
};

void tally_init(struct tally *tally);
void tally_clear(struct tally *tally);

/* Takes note of sampling, loss and damage events, and ignores the rest. */
void tally_note(struct tally *tally, const struct event *event);

/* The sample's stack, or if it has no frames a lasting one with the single frame "[unknown]". */
const struct stack *sample_stack(const struct event *sample);

/* Adds `count` samples of such a stack, whose periods sum to `period`. */
void tally_add(struct tally *tally, const struct stack *stack, uint64_t count, uint64_t period);

/* Call it after adding samples and before reading the functions' totals. */
void tally_settle(struct tally *tally);

struct cost *tally_function(struct tally *tally, const struct frame *frame);

/* The CPU time that one sample stands for, in nanoseconds; 0 if samples don't measure time. */
double tally_sample_time(const struct tally *tally);

/* "2,013 samples, 2.01 s of CPU (cpu-clock at 1000 Hz)". Raw text, for the caller to free. */
char *tally_describe(const struct tally *tally);

/* "No samples lost. 3 stacks (0.1%) truncated: ...". For the caller to free. */
char *tally_describe_gaps(const struct tally *tally);

/* Whether anything is missing from the profile. */
bool tally_has_gaps(const struct tally *tally);

/* All but the functions, as `collect report --format json` has it. A new reference. */
json_t *tally_json(const struct tally *tally);

/* Prints the two descriptions, and how to get names for generated code if much lacks them. */
void tally_print(const struct tally *tally, const struct terminal *terminal);

/* "12.5%\t250 ms": two figures of a table. Samples stand in where there is no time. */
char *tally_figures(const struct tally *tally, uint64_t count);

/* Prints the first `limit` of ranked costs under the two headings. */
void tally_print_costs(const struct tally *tally, const GPtrArray *ranked, const char *name,
		       const char *place, unsigned limit, const struct terminal *terminal);
