/* Begins to trace. Seizing neither stops a thread nor wakes it. */
#pragma once

#include "probes/ptrace/tracer.h"

/* The launched command, just before its exec. Returns 0 or an errno value. */
int seize_launched(struct tracer *tracer, pid_t pid);

/* Running processes with their descendants. Fails if one of `pids` itself can't be traced. */
bool seize_running(struct tracer *tracer, const pid_t *pids, size_t count, GError **error);
