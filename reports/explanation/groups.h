/* Folds verdicts that are alike, so that the text form stays short. */
#pragma once

#include "reports/explanation/layout.h"

#define PIDS_SHOWN 5

/* Verdicts that differ only in the process. */
struct group {
	const void *first;
	uint64_t others;
	pid_t pids[PIDS_SHOWN];
};

struct groups {
	GPtrArray *list;
	GHashTable *by_likeness;
};

struct groups groups_new(void);
void groups_clear(struct groups *groups);

/* Takes `likeness`. */
void groups_add(struct groups *groups, const struct verdict *verdict, const void *item,
		char *likeness);
void others_print(struct sheet sheet, const char *lead, const struct group *group);
void unshown_print(struct sheet sheet, uint64_t count, const char *noun);
