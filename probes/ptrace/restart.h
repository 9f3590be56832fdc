/*
 * Restarts the calls that only tracing interrupted.
 *
 * The kernel wakes a traced thread for signals that it would otherwise discard, and some calls
 * then fail with EINTR, handler or not. Such a call is run again, and ended at the time that its
 * timeout would have ended it. Only the result register is ever changed, so the thread is in order
 * at whatever moment the keeper leaves.
 */
#pragma once

#include "probes/ptrace/tracer.h"

/* At a stop on the way back to user space that an untraced thread would not have made. */
void restart_interrupted(struct thread *thread);

/* At the exit of a call. */
void restart_call_ended(struct thread *thread);

/* At a job-control stop, which fails these calls for an untraced thread too. */
void restart_stopped(struct thread *thread);

/* The call is over, or something real has interrupted it. */
void restart_forget(struct thread *thread);

/* Ends the calls whose time is up. Returns the next deadline, or UINT64_MAX. */
uint64_t restart_expire(struct tracer *tracer);
