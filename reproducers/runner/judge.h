/* Compares what sigwatch said with what the catalogue expects. */
#pragma once

#include "reproducers/catalogue/catalogue.h"
#include "reproducers/runner/results.h"

/* What a run left behind. */
struct evidence {
	json_t *explanation; /* from `sigwatch explain --json` or `sigwatch check --json` */
	enum sight sight;
	pid_t victim; /* as the reproducer itself reported them, or 0 */
	pid_t culprit;
};

/* The outcome's strings are interned. */
struct outcome judge(const struct reproducer *reproducer, const struct evidence *evidence);

/* For the user's own reproducer: how it ended, and the causes of all deaths but plain exits. */
const char *command_verdict(int wait_status, json_t *explanation);
