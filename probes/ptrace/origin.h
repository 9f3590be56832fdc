/* Where a signal came from, as far as its siginfo and the receiver's state establish that. */
#pragma once

#include "probes/ptrace/tracer.h"

/*
 * Emits the EVENT_SIGNAL for a signal that the stopped thread has taken, unless a tracee's call
 * has been announced for it. `action` is the disposition. Returns the origin.
 */
enum via origin_emit(struct thread *thread, const siginfo_t *info, enum action action, bool read);

/* For a process that died of a signal which makes no stop. Emits nothing if that is unexplained. */
void origin_emit_unseen(struct thread *thread, int signo);

/* `parent` has begun to exit: notes what its children may be sent for that. */
void origin_note_exit(struct thread *parent);
