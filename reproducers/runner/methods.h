/* The ways to run reproducers on this kernel. Each adds an outcome to every result it is given. */
#pragma once

#include "reproducers/runner/conclude.h"

struct entrant {
	const struct reproducer *reproducer;
	struct result *result;
};

/* Alone: under the watcher, or where its method needs none, without. */
bool launch_one(const struct round *round, const struct entrant *entrant, GError **error);

/* All under one watcher. */
bool launch_many(const struct round *round, const struct entrant *entrants, size_t count,
		 GError **error);

/* Holds each at its victim until one watcher has attached to all, or `check` has seen the one. */
bool hold_many(const struct round *round, const struct entrant *entrants, size_t count,
	       GError **error);

/* The recording's name where several share it. */
#define NAME_LAUNCHED "launched-together"
#define NAME_ATTACHED "attached-together"

/* Parts of command lines. */
void program_words_add(const struct reproducer *reproducer, GStrvBuilder *words);
void watcher_words_add(const struct plan *plan, const char *backend, const struct run *run,
		       GStrvBuilder *words);
