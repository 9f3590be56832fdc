/* Finds the tracees that have stopped, hands each stop to its part, and resumes the thread. */
#pragma once

#include "probes/ptrace/tracer.h"

enum stop_outcome {
	STOP_SERVED,
	STOP_NONE,
	STOP_NO_TRACEES,
};

/* Serves one stop, if there is one. Never waits. */
enum stop_outcome stop_serve_next(struct tracer *tracer);

/* Serves each thread that is stopped: the kernel reports the same busy ones first every time. */
void stops_sweep(struct tracer *tracer);

/* Lets go of new threads whose makers never reported them. True while others are waiting. */
bool stops_release_unclaimed(struct tracer *tracer);
