/* The keeper's life, and the messages that it answers. */
#pragma once

#include "probes/ptrace/tracer.h"

#define REQUEST_PIDS_MAX 16384

/* Sent only as far as it has pids. */
struct request {
	bool launched;
	pid_t pids[REQUEST_PIDS_MAX];
};

/* The answer to a request. An unasked one says that the keeper stays after the recorder. */
struct reply {
	int code; /* an errno value, or 0 */
	char message[1024];
};

/* Returns when the keeper should exit, which lets go of whatever it still traces. */
void loop_run(struct tracer *tracer, int requests);
