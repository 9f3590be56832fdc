/* Whether we may sample, and if not, the real reason and its remedy. */
#pragma once

#include "core/base.h"

/* In place of a pid: every process of a CPU or a cgroup. */
#define PERF_ANY_PROCESS (-1)

/*
 * Tries to open an event on `pid`, which is 0 for ourselves. `*kernel` tells whether time in the
 * kernel may be sampled too.
 */
bool perf_access_check(pid_t pid, bool *kernel, GError **error);

/* Sets `error` to why perf_event_open failed with errno `code` for `pid`. Returns false. */
bool perf_refusal(pid_t pid, int code, GError **error);
