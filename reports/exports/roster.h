/* Who is who on a timeline: each thread and process that events or samples name. */
#pragma once

#include "reports/profile/profile.h"

/* Stand-ins for senders that have no pid. Both lie above the kernel's largest. */
#define PID_KERNEL 5000000
#define PID_OUTSIDE 5000001

struct actor {
	pid_t pid;
	pid_t tid;
	const char *name;      /* the last known; interned, or NULL */
	const char *former;    /* the program that ran before the last exec, if it was its own */
	bool own_program;      /* and no longer a copy of its parent or of our launcher */
	struct actor *process; /* itself, for a main thread */
	struct actor *earlier; /* that had the same tid before */
	uint64_t born;         /* 0 if before the recording, or unknown */
	uint64_t ended;        /* 0 if not seen to end */
	bool watched;          /* else known only as a sender or a receiver */
	uint32_t number;       /* dense from 0; a process comes before its threads */
};

struct roster {
	GPtrArray *actors; /* by number */
	GHashTable *by_tid;
};

void roster_init(struct roster *roster);
void roster_clear(struct roster *roster);

/* Learns of births, names and ends. */
void roster_note(struct roster *roster, const struct event *event);

/* Finds or adds whoever had these ids at `time`. With `tid` 0, the process. */
struct actor *roster_find(struct roster *roster, pid_t pid, pid_t tid, uint64_t time);

/* The same for a sample, whose names it learns. */
struct actor *roster_sampled(struct roster *roster, const struct sampled_thread *thread,
			     uint64_t time);

/* Whom an event is about, or NULL for nobody in particular. */
struct actor *roster_subject(struct roster *roster, const struct event *event);

/* Who sent a signal; NULL for other events, and where the recording doesn't say. */
struct actor *roster_sender(struct roster *roster, const struct event *event);

/* Its own name, else its process's, else "?". Raw text. */
const char *actor_name(const struct actor *actor);
