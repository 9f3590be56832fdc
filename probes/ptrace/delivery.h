/* The stops at which a thread takes a signal, or takes part in job control. */
#pragma once

#include "probes/ptrace/tracer.h"

/* How a thread goes on from a stop. */
struct resumption {
	int signo;   /* to deliver */
	bool listen; /* it stays stopped by job control */
	bool detach;
};

struct resumption delivery_stop(struct thread *thread, int signo);

/* PTRACE_EVENT_STOP: with SIGTRAP, a trap that we or SIGCONT caused; else a job-control stop. */
struct resumption trap_stop(struct thread *thread, int signo);

/* The thread took a signal by sigwait or from a signalfd. Unless `known`, only its number is valid.
 */
void delivery_read(struct thread *thread, const siginfo_t *info, bool known, enum via via);
