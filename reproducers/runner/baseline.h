/* Compares results with those of an earlier run. */
#pragma once

#include "reproducers/runner/results.h"

/* Returns the `results` of what --save or --json wrote. `path` is for messages. */
json_t *baseline_parse(const char *path, GBytes *bytes, GError **error);

json_t *baseline_load(const char *path, GError **error);

/* Against the same kernel where the baseline has it, and otherwise against its first. */
void baseline_compare(json_t *baseline, struct matrix *matrix);
