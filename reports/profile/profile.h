/* The samples of a recording that pass a filter, summed by thread and stack. */
#pragma once

#include "reports/profile/arena.h"
#include "reports/profile/filter.h"
#include "reports/profile/tally.h"

/* A thread under one pair of names, which are interned. */
struct sampled_thread {
	pid_t pid;
	pid_t tid;
	const char *process_name;
	const char *thread_name;
	uint64_t count; /* of its samples */
	uint64_t first_time;
};

/* The samples of one thread with one stack, which has at least one frame. */
struct bucket {
	const struct sampled_thread *thread;
	const struct stack *stack; /* lasts as long as the profile, and takes no references */
	uint64_t count;
	uint64_t period;
	uint32_t number;
};

struct timed_sample {
	uint64_t time;
	uint32_t bucket; /* its number */
	pid_t tid;
};

struct profile {
	struct filter filter;
	const struct event *start; /* the first EVENT_START, or NULL */
	struct time_origin origin;
	uint64_t sampling_time; /* when sampling began */
	uint64_t last_time;
	uint64_t filtered; /* samples that the filter left out */
	struct tally tally;
	GPtrArray *threads; /* struct sampled_thread */
	GPtrArray *buckets; /* struct bucket, by number */
	GArray *samples;    /* struct timed_sample, in no order; NULL unless asked for */
	GHashTable *lines;  /* struct source_line, by frame */
	GHashTable *thread_set;
	GHashTable *bucket_set;
	struct arena arena; /* of the buckets and their stacks */
};

/* Memory follows the number of different stacks; with `timed`, the number of samples too. */
struct profile *profile_new(const struct filter *filter, bool timed);
void profile_free(struct profile *profile);

/* An event sink's function, with the profile as its context. Takes any event. */
void profile_add(void *context, const struct event *event);

/* As stack_new, for a bucket. */
struct stack *profile_stack_new(struct profile *profile, uint32_t depth, enum stack_end end);

/*
 * Between the last event and profile_finish: names the frames that have no name, where some file
 * knows one. With `inlined`, also adds the inlined frames and finds source lines.
 */
void profile_resolve(struct profile *profile, const char *const *search_dirs, bool inlined);

/* Where in the source a frame is, or NULL. */
const struct source_line *profile_line(const struct profile *profile, const struct frame *frame);

/* Fills in the tally's samples and functions. Call once, after the last event. */
void profile_finish(struct profile *profile);

/* The times that the filter covers, on the events' clock. */
uint64_t profile_begin(const struct profile *profile);
uint64_t profile_end(const struct profile *profile);

/* For how long sampling ran between those. */
uint64_t profile_duration(const struct profile *profile);

static inline const struct bucket *profile_bucket(const struct profile *profile, unsigned number)
{
	return profile->buckets->pdata[number];
}
