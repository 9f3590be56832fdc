/* Findings: interference that did not kill, or not yet. */
#pragma once

#include "reports/explanation/coverage.h"

/* Of each severity. Later ones are only counted. */
#define FINDINGS_MAX 1000

struct findings {
	GPtrArray *list;    /* of struct verdict, in the order found */
	GHashTable *by_key; /* the same, by what makes two of them one */
	unsigned kept[2];   /* notes and warnings */
	uint64_t omitted;
};

/* A run of events that are alike. */
struct run {
	uint64_t count;
	uint64_t last;  /* the time of the latest */
	uint64_t quick; /* how many came right after the one before */
	pid_t tid;
	uint64_t place; /* an instruction or stack pointer */
	uint64_t address;
};

/* What is noted of one signal number. Only timers' and descriptors' signals are counted. */
struct signal_counts {
	uint64_t generated;
	uint64_t merged;
	uint64_t delivered;
	uint64_t idle; /* deliveries that found their thread asleep in a call */
	uint64_t interruptions;
	struct run restarts;
	struct run nesting;
	struct step overridden; /* the handler that another module displaced */
};

/* What the rules count about one process, beyond the model. Starts as zeros. */
struct counts {
	struct signal_counts *signals[SIGNAL_MAX + 1];
	struct run faults;
	const struct event *stop; /* the signal that stopped it, while it stays stopped */
	uint64_t traced_at;
};

/* What a rule looks at. `process` and `counts` are NULL for an event about no watched process. */
struct inspection {
	struct findings *findings;
	const struct coverage *coverage;
	const struct process *process;
	struct counts *counts;
	const struct verdict *death; /* in a review: NULL while it lives */
	uint64_t time;
	uint64_t repeats; /* how many more things than one the event stands for */
	bool checkup;     /* the user asked for the hazards of a running process */
};

void findings_init(struct findings *findings);
void findings_clear(struct findings *findings);
void counts_clear(struct counts *counts);

/* Called just before the model takes the event, and just after. */
void findings_before(const struct inspection *inspection, const struct event *event);
void findings_after(const struct inspection *inspection, const struct event *event);

/* Called once for each process: at its end, or at the end of the evidence. */
void findings_review(const struct inspection *inspection);

/* For the rules. */

/*
 * A new finding to fill in. Findings of one kind, process, signal and `key` are one: a repeat is
 * counted and gives NULL, unless it is a warning where the first was a note.
 */
struct verdict *finding_open(const struct inspection *inspection, const char *kind, int signo,
			     const char *key, bool warning);

struct signal_counts *counts_of(struct counts *counts, int signo);

/* Blames and cites whoever armed the source of `signal`, and returns its name. */
const char *finding_blame_source(const struct inspection *inspection, struct verdict *finding,
				 const struct event *signal);

typedef void event_rule(const struct inspection *inspection, const struct event *event);
typedef void review_rule(const struct inspection *inspection);

event_rule handler_replaced, overridden_source_armed, altstack_hazard, handler_stuck;
event_rule exec_hazard_met, count_generated, count_delivered, blocked_for_long;
event_rule interrupted_syscalls, restart_loop, restart_ended, fault_loop, handler_nesting;
event_rule follow_stops, init_ignored_signal, refused_or_probed, foreign_tracer;
event_rule credentials_changed, privilege_withheld, recording_damaged, sampling_gap;
review_rule exec_hazard, signal_blocked, signals_merged, left_stopped, unfinished_file;

/* The regular files that a death may have left incomplete: events, which the array borrows. */
GPtrArray *unfinished_files(const struct process *process);
