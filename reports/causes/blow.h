/* What the two halves of a death's reconstruction share. */
#pragma once

#include "reports/causes/causes.h"

/* How long a crash reporter may take, where no stack shows that it is still running. */
#define CRASH_REPORT_TIME (10 * NS_PER_S)
/* A signal that is raised again this soon after being caught is the same one. */
#define PROMPT_TIME (2 * NS_PER_S)
/* The longest orderly shutdown: systemd's default patience. */
#define SHUTDOWN_TIME (90 * NS_PER_S)
/* Programs also survive SIGINT, SIGHUP and SIGQUIT, so these get less benefit of the doubt. */
#define INTERRUPT_TIME (5 * NS_PER_S)

static inline struct blow blow_of(const struct arrival *arrival)
{
	return (struct blow){ held(&arrival->signal), held(&arrival->delivery) };
}

static inline struct blow blow_of_fault(const struct fault *fault)
{
	if (!fault)
		return (struct blow){ 0 };
	return (struct blow){ held(&fault->arrival.signal), held(&fault->arrival.delivery),
			      fault->region };
}

static inline bool blow_was_caught(struct blow blow)
{
	if (blow.delivery)
		return blow.delivery->delivery.action == ACTION_HANDLER;
	return blow.signal && blow.signal->signal.action == ACTION_HANDLER;
}

/* Moves `first` back from the end to the signal whose handling led to it, if one did. */
void death_trace_back(struct death *death);
