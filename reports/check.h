/* The signal state of one running process, and the hazards in it. */
#pragma once

#include "reports/explanation.h"

/*
 * `explanation` is a finished checkup of `pid`, and `libraries` the paths that it has mapped.
 * Returns what `sigwatch check --json` prints, or NULL if the process is not in the explanation.
 */
json_t *check_json(const struct explanation *explanation, pid_t pid, const char *const *libraries);

/* Prints the same as text. */
void check_print(const struct explanation *explanation, json_t *check, FILE *stream);
