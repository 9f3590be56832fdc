/* The watched calls that set something: handlers, timers, descriptors, limits, credentials. */
#pragma once

#include "probes/ptrace/tracer.h"

/* At the entry of the call in `thread->call`. */
void setting_begin(struct thread *thread);
