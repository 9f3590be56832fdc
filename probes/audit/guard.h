/*
 * The guard: a small process that keeps our rules from harming the host, even while we are stopped
 * and after we are killed. It narrows them when they write too much, and removes them when we go.
 */
#pragma once

#include "probes/audit/rules.h"

/* What the guard tells us, as one message each time that something changes. */
struct guard_report {
	enum rule_level level;
	bool stalling; /* the level is down for the host's sake, not the log's */
	bool gone;     /* somebody else removed the rules, or turned audit off */
};

/* Start it before the first rule is added. Returns our end of its socket, or -1 with errno. */
int guard_start(const struct rule_owner *owner);

/* Has it listen, and then widen the rules to `level`, whatever they are now. Waits for that. */
bool guard_begin(int guard, enum rule_level level, bool from_log);

/* Has it remove the rules, waits for that, and closes the socket. */
void guard_stop(int *guard);
