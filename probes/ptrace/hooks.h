/* The stops at system calls. */
#pragma once

#include "probes/ptrace/tracer.h"

/* A seccomp filter, ours or the target's own, has asked for a tracer. */
void filter_stop(struct thread *thread);

/* The entry or the exit of a call. */
void call_stop(struct thread *thread);

/* At a stop that shows the thread to be outside any call. */
void call_leave(struct thread *thread);
