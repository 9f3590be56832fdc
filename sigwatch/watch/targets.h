/* Turns the user's choice of targets into pids or a cgroup. */
#pragma once

#include "sigwatch/watch/watch.h"

struct target_set {
	struct targets targets;
	GArray *pids;
	char *cgroup;
};

/* For a launch the set stays empty until target_set_launched. */
bool target_set_resolve(struct target_set *set, const struct watch_options *options,
			GError **error);
void target_set_launched(struct target_set *set, pid_t pid);
void target_set_clear(struct target_set *set);
