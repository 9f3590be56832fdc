/* Threads that stay asleep inside a signal handler. */
#pragma once

#include "probes/ptrace/tracer.h"

#define STUCK_CHECK_NS (500 * NS_PER_MS)

/* Asks the threads that look stuck to stop. Call it every STUCK_CHECK_NS. */
void stuck_check(struct tracer *tracer);

/* At that stop. The recorder keeps the event only if its stack crosses a signal frame. */
void stuck_report(struct thread *thread);
