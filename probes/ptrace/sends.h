/*
 * Signals that tracees send.
 *
 * A send is announced, as an EVENT_SIGNAL for each traced receiver, when its call returns; or
 * sooner if the receiver's stop is noticed first. Its delivery then needs no second one.
 */
#pragma once

#include "probes/ptrace/tracer.h"

/* At the entry of a call of the kill family, which is in `thread->call`. */
void send_begin(struct thread *thread);

/* The thread is exiting, and will not return from its call. */
void send_abandon(struct thread *thread);

/* Whether a tracee's call accounts for a signal that `receiver` has taken. */
bool send_claim(struct process *receiver, int signo, int code, pid_t stamped_pid);

/* The same where only the signal's number is known. */
bool send_claim_any(struct process *receiver, int signo);
