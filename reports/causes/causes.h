/* Causes of death: rules over the state in which a process ended. */
#pragma once

#include "reports/explanation/coverage.h"

/* A signal, as far as it is on record. Any member may be NULL. */
struct blow {
	const struct event *signal;
	const struct event *delivery;
	const struct event *region; /* of a fault */
};

/* Evidence about other processes that bears on this death. Any member may be NULL. */
struct surroundings {
	const struct step *reader;    /* the last reader of the pipe that it wrote to, leaving */
	const struct verdict *sender; /* on the death of the process whose end sent the signal */
	const struct verdict *child;  /* on a child that had just died of the same signal */
};

struct death {
	const struct process *process;
	const struct coverage *coverage;
	struct surroundings surroundings;
	const struct event *exit; /* NULL if the end is only inferred from a signal */
	int signo;                /* 0 if it exited, or if the status is unknown */
	int code;                 /* -1 unless it exited */
	uint64_t time;

	struct blow last;  /* the signal that ended it */
	struct blow first; /* the one that began it: `last`, unless a handler passed it on */
	const char *doubt; /* about the choice of these, or NULL */
};

/*
 * Finds the signals behind the end of `process`. Without an exit on record, returns whether any
 * signal since `last_alive` is likely to have ended it.
 */
bool death_reconstruct(struct death *death, const struct process *process,
		       const struct coverage *coverage, uint64_t last_alive);

/* The verdict of the first rule that fits. */
struct verdict *death_judge(const struct death *death);

/* For the rules. */

static inline enum via death_via(const struct death *death)
{
	return death->first.signal ? death->first.signal->via : VIA_UNKNOWN;
}

/* Whether the first signal was caught, and the process then ended itself. */
static inline bool death_was_passed_on(const struct death *death)
{
	return death->first.signal != death->last.signal ||
	       death->first.delivery != death->last.delivery;
}

/* The stack that raised the signal or faulted, or NULL. */
const struct stack *blow_stack(struct blow blow);

/* Whether the first signal is the parent's own request to stop. */
bool death_was_parents_wish(const struct death *death);

/* The signal whose handler thread `tid` was running at `event`, as far as `stack` confirms. */
struct blow death_running_handler(const struct process *process, const struct event *event,
				  const struct stack *stack);

/* Blames the sender, or whoever armed the source, and cites what it did. */
void blame_origin(const struct death *death, struct verdict *verdict);

/* Blames and cites a step; where nobody saw `what` being done, says so. */
void blame_setting(const struct death *death, struct verdict *verdict, const struct step *step,
		   const char *what);

/* Each returns false, leaving the verdict untouched, if the death is not of its kind. */
typedef bool cause_rule(const struct death *death, struct verdict *verdict);

cause_rule exited, exit_after_signal;
cause_rule killed_by_process, killed_by_cgroup, self_signal;
cause_rule fault, stack_overflow, mapped_file_fault;
cause_rule fault_in_handler, altstack_too_small, handler_unloaded;
cause_rule fd_signal_survived_exec, timer_survived_exec, pending_signal_survived_exec;
cause_rule handler_reset, unhandled_timer, unhandled_fd_signal, signal_queue_overflow;
cause_rule oom_kill, resource_limit, seccomp_kill, broken_pipe;
cause_rule parent_death_signal, terminal_signal, orphaned_group, namespace_teardown, tracer_exit;
cause_rule unknown_cause;
