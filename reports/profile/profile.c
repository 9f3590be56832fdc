/* Folds samples into buckets. */
#include "reports/profile/profile.h"

static guint thread_hash(gconstpointer key)
{
	const struct sampled_thread *thread = key;

	return thread->tid * 31U + g_str_hash(thread->thread_name) +
	       g_str_hash(thread->process_name) * 17;
}

static gboolean thread_equal(gconstpointer left, gconstpointer right)
{
	const struct sampled_thread *a = left, *b = right;

	return a->pid == b->pid && a->tid == b->tid &&
	       g_str_equal(a->process_name, b->process_name) &&
	       g_str_equal(a->thread_name, b->thread_name);
}

/* By content: readers make a stack anew after each checkpoint. */
static guint bucket_hash(gconstpointer key)
{
	const struct bucket *bucket = key;
	uint64_t hash = (uintptr_t)bucket->thread;

	for (uint32_t level = 0; level < bucket->stack->depth; level++)
		hash = (hash ^ (uintptr_t)bucket->stack->frames[level]) * 0x9e3779b97f4a7c15ULL;
	return hash >> 32;
}

static gboolean bucket_equal(gconstpointer left, gconstpointer right)
{
	const struct bucket *a = left, *b = right;

	return a->thread == b->thread && a->stack->end == b->stack->end &&
	       a->stack->depth == b->stack->depth &&
	       !memcmp(a->stack->frames, b->stack->frames, a->stack->depth * sizeof(void *));
}

struct profile *profile_new(const struct filter *filter, bool timed)
{
	struct profile *profile = g_new0(struct profile, 1);

	profile->filter = *filter;
	tally_init(&profile->tally);
	profile->buckets = g_ptr_array_new();
	profile->samples = timed ? g_array_new(false, false, sizeof(struct timed_sample)) : NULL;
	profile->lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	profile->threads = g_ptr_array_new_with_free_func(g_free);
	profile->thread_set = g_hash_table_new(thread_hash, thread_equal);
	profile->bucket_set = g_hash_table_new(bucket_hash, bucket_equal);
	return profile;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	g_clear_pointer(&profile->bucket_set, g_hash_table_unref);
	g_clear_pointer(&profile->samples, g_array_unref);
	g_hash_table_unref(profile->thread_set);
	g_ptr_array_unref(profile->threads);
	g_hash_table_unref(profile->lines);
	g_ptr_array_unref(profile->buckets);
	arena_clear(&profile->arena);
	tally_clear(&profile->tally);
	event_unref(profile->start);
	g_free(profile);
}

static const struct sampled_thread *thread_count(struct profile *profile, const struct event *event)
{
	const struct sample_event *sample = &event->sample;
	struct sampled_thread key = { event->pid, event->tid,
				      sample->process_name ?: sample->thread_name ?: "?" };

	key.thread_name = sample->thread_name ?: key.process_name;

	struct sampled_thread *thread = g_hash_table_lookup(profile->thread_set, &key);

	if (!thread) {
		key.process_name = string_intern(key.process_name);
		key.thread_name = string_intern(key.thread_name);
		key.first_time = event->time;
		thread = g_memdup2(&key, sizeof(key));
		g_hash_table_add(profile->thread_set, thread);
		g_ptr_array_add(profile->threads, thread);
	}
	thread->count++;
	return thread;
}

struct stack *profile_stack_new(struct profile *profile, uint32_t depth, enum stack_end end)
{
	struct stack *stack = arena_take(&profile->arena, sizeof(*stack) + depth * sizeof(void *));

	*stack = (struct stack){ .end = end, .depth = depth };
	return stack;
}

static void sample_add(struct profile *profile, const struct event *event)
{
	struct bucket key = {
		.thread = thread_count(profile, event),
		.stack = sample_stack(event),
		.number = profile->buckets->len,
	};
	struct bucket *bucket = g_hash_table_lookup(profile->bucket_set, &key);

	if (!bucket) {
		bucket = arena_take(&profile->arena, sizeof(*bucket));
		*bucket = key;

		struct stack *copy = profile_stack_new(profile, key.stack->depth, key.stack->end);

		memcpy(copy->frames, key.stack->frames, copy->depth * sizeof(void *));
		bucket->stack = copy;
		g_hash_table_add(profile->bucket_set, bucket);
		g_ptr_array_add(profile->buckets, bucket);
	}
	bucket->count++;
	bucket->period += event->sample.period;
	if (profile->samples)
		g_array_append_val(
			profile->samples,
			((struct timed_sample){ event->time, bucket->number, event->tid }));
}

void profile_add(void *context, const struct event *event)
{
	struct profile *profile = context;

	time_origin_note(&profile->origin, event);
	if (event->type == EVENT_START && !profile->start)
		profile->start = event_copy(event);
	if (event->type == EVENT_SAMPLING && !profile->sampling_time)
		profile->sampling_time = event->time;
	profile->last_time = MAX(profile->last_time, event->time);

	/* Losses count whatever the filter: nobody knows whose samples they were. */
	if (event->type != EVENT_SAMPLE)
		tally_note(&profile->tally, event);
	else if (filter_accepts(&profile->filter, event, profile->origin.time))
		sample_add(profile, event);
	else
		profile->filtered++;
}

void profile_finish(struct profile *profile)
{
	g_clear_pointer(&profile->bucket_set, g_hash_table_unref);
	for (unsigned at = 0; at < profile->buckets->len; at++) {
		const struct bucket *bucket = profile_bucket(profile, at);

		tally_add(&profile->tally, bucket->stack, bucket->count, bucket->period);
	}
	tally_settle(&profile->tally);
}

uint64_t profile_begin(const struct profile *profile)
{
	return profile->origin.time +
	       MIN(profile->filter.since, profile->last_time - profile->origin.time);
}

uint64_t profile_end(const struct profile *profile)
{
	uint64_t length = profile->last_time - profile->origin.time;

	return profile->origin.time + MIN(profile->filter.until ?: length, length);
}

uint64_t profile_duration(const struct profile *profile)
{
	uint64_t begin = MAX(profile_begin(profile), profile->sampling_time);

	return profile_end(profile) > begin ? profile_end(profile) - begin : 0;
}
