/* Copies of stopped threads' stacks, which the recorder unwinds once they are running again. */
#pragma once

#include "probes/ptrace/tracer.h"

enum capture_size {
	CAPTURE_CALLER = 32 << 10,
	CAPTURE_DEATH = 256 << 10,
};

/* Also brings the recorder's mappings up to date. The caller frees it. NULL if nobody listens. */
struct capture *capture_take(struct thread *thread, enum capture_size size);

/* Emits the event with the thread's stack. */
void capture_emit(struct thread *thread, enum capture_size size, const struct event *event);
