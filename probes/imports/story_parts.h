/* The inside of a story, for story*.c alone. */
#pragma once

#include "probes/imports/story.h"

struct witness {
	struct story *story;
	char *name;
	guint number;
	enum witness_clock clock;
	uint64_t shift; /* added, modulo 2^64, to its times */
	bool placed;    /* its order relative to the other placed witnesses is known */
	bool streamed;
	bool exclusive;
	uint64_t last_time; /* of a recording */
	GPtrArray *entries;
	GHashTable *subjects; /* by pid: the latest of each */
	GHashTable *donors;   /* for a recording, by event id: the held twin of that event */
};

/* A process as one witness introduced it. */
struct subject {
	const struct event *process;
	pid_t pid; /* corrected, if the witness took a thread for a process */
};

struct entry {
	const struct event *event;
	struct witness *witness;
	struct subject *subject; /* or NULL */
	uint64_t advance; /* taken off its time, modulo 2^64, to put a cause before its effect */
	uint64_t sorted_time; /* entry_time, where sorting finds it without a cache miss */
	uint32_t order;
	bool dropped;
	uint64_t accounted; /* a bit for each witness whose twin of it has been found */
};

struct story {
	struct event_sink output;
	GPtrArray *witnesses;
	GPtrArray *subjects;
	GPtrArray *entries; /* in order, once settled */
	GHashTable *wanted; /* the pids that held events are about */
	GHashTable *introduced;
	GHashTable
		*lives; /* by pid: the latest process that an exclusive recording told to its end */
	bool has_recordings;
	bool settled;
	guint next;
	uint64_t last_id;
	uint64_t id_shift;
	uint64_t recording_shift;
};

static inline uint64_t entry_time(const struct entry *entry)
{
	return entry->event->time + entry->witness->shift - entry->advance;
}

static inline pid_t entry_pid(const struct entry *entry)
{
	return entry->subject ? entry->subject->pid : entry->event->pid;
}

/* The name of the process or thread that the entry is about, or NULL. */
static inline const char *entry_name(const struct entry *entry)
{
	return entry->subject ? entry->subject->process->process.identity->comm : NULL;
}

static inline uint64_t time_distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

/* Shifts the witnesses onto one clock. */
void story_align(struct story *story);

void story_sort(struct story *story);

/* Drops one of each pair of twins among the ordered entries. */
void story_join_twins(struct story *story);
