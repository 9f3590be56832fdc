/* Starts a command as it would have started without us. */
#pragma once

#include "core/signals.h"

#include <sys/resource.h>

/* The kernel's own struct sigaction: the C library hides two signals from its users. */
struct kernel_action {
	uintptr_t handler, flags, restorer;
	uint64_t mask;
};

/* What we were started with, and change for ourselves. */
struct inheritance {
	uint64_t blocked;
	struct kernel_action actions[SIGNAL_MAX + 1];
	struct rlimit descriptor_limit;
	struct rlimit locked_limit;
	GArray *descriptors;
};

struct launch {
	pid_t pid;
	int channel;
};

/* Notes the inheritance and blocks every signal. Call it before any thread starts. */
void inheritance_take(struct inheritance *inheritance);

/* The file that `name` would run. On failure the error's code is ENOENT or another errno. */
char *launch_resolve(const char *name, GError **error);

/* Forks a child that waits. Once released it calls `enter`, which returns 0 or an errno value. */
bool launch_fork(struct launch *launch, char **command, const struct inheritance *inheritance,
		 int (*enter)(void *context), void *context, GError **error);

/* Lets the child exec, and waits until it has. `*status` gets our exit status on failure. */
bool launch_release(struct launch *launch, const char *name, int *status, GError **error);

/* Ends and reaps a child that has not become the command. */
void launch_cancel(struct launch *launch);

/* Closes our copies of the command's descriptors, so that its peers see it close them. */
void inheritance_drop(const struct inheritance *inheritance);
