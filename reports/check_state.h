/* The sections of a check. Each is an array of objects, whose `text` says the same in words. */
#pragma once

#include "reports/explanation/verdict.h"

json_t *check_signals(const struct process *process);
json_t *check_threads(const struct process *process);

/* `type` is EVENT_TIMER or EVENT_DESCRIPTOR. */
json_t *check_sources(const struct process *process, enum event_type type);

json_t *check_limits(const struct process *process);
json_t *check_profilers(const struct process *process, const char *const *libraries);

/* Real-time signals with no handler, source, or pending instance, that nothing ignores or awaits.
 */
uint64_t check_free_signals(const struct process *process);

/* "SIGINT, SIGTERM, 40 to 45". */
const char *say_mask(uint64_t mask);
json_t *mask_json(uint64_t mask);
