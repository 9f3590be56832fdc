/* What the evidence covers: its sources, its clock, and its gaps. */
#pragma once

#include "reports/explanation/verdict.h"

/* Older gaps are merged, so that a long recording's list stays short. */
#define GAPS_MAX 64

struct gap {
	uint64_t since;
	uint64_t until;
	pid_t pid; /* 0: anyone's events */
	uint64_t count;
	bool damage;
	bool signals_only;
};

struct coverage {
	bool live;     /* one of our recordings is among the inputs */
	bool ended;    /* and it has its end mark */
	bool launched; /* of a command that we started */
	bool finished; /* some input, ours or perf's, has an end mark */
	bool damaged;
	pid_t recorder;
	enum depth depth;
	uint64_t origin;     /* reports count time from here */
	int64_t wall_offset; /* added to a time, gives the time since 1970; 0 if unknown */
	uint64_t now;        /* the latest time seen */
	uint64_t lost_events;
	uint64_t signal_frame_size;
	GPtrArray *backends;    /* of strings */
	GPtrArray *blind_spots; /* of events */
	GArray *gaps;
};

void coverage_init(struct coverage *coverage);
void coverage_clear(struct coverage *coverage);

/* Takes every event but samples. */
void coverage_add(struct coverage *coverage, const struct event *event);

bool coverage_has_backend(const struct coverage *coverage, const char *name);

/*
 * Lowers the verdict's certainty if events since `since` may be missing. With `fatal_only`, it
 * rests on no signal that its receiver could survive.
 */
void coverage_doubt(const struct coverage *coverage, struct verdict *verdict, uint64_t since,
		    bool fatal_only);

/* Why a call that set something is not on record, as a clause. */
const char *coverage_why_unseen(const struct coverage *coverage);

/* "1.907 s" into a recording; for logs, the time as they give it. */
const char *coverage_clock(const struct coverage *coverage, uint64_t time);

/* "2027-01-02 16:07:08 UTC", or NULL if the wall clock is unknown. */
const char *coverage_date(const struct coverage *coverage, uint64_t time);
