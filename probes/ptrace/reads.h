/* Signals that a thread takes without a delivery: by sigwait, or from a signalfd. */
#pragma once

#include "probes/ptrace/tracer.h"

/* At the entry of any call. */
void read_begin(struct thread *thread);
