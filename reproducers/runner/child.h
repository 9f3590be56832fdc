/* The programs that the runner starts. None outlives it, and none inherits its signal state. */
#pragma once

#include "core/base.h"

#include <poll.h>

struct child_options {
	int input; /* 0 for /dev/null, here and in the next two */
	int output;
	int errors;
	const int *kept; /* further descriptors to leave open, ending with 0 */
	int death_signo; /* sent when we end; 0 for SIGKILL */
};

/* Searches PATH. The child leads a session of its own. Returns its pid, or -1. */
pid_t child_start(const char *const *arguments, const struct child_options *options,
		  GError **error);

/* Returns its wait status. */
int child_wait(pid_t pid);

/* Kills and reaps `*pid`, if it is positive, and clears it. */
void child_end(pid_t *pid);

/* A file in memory, for a child's output. */
int memory_file_new(void);

/* All that the file holds, as a string that the caller frees. */
char *memory_file_text(int fd);

/* Runs a program to its end, and returns its output. A failure's message is its last words. */
char *child_output(const char *const *arguments, GError **error);

/*
 * Clears the mask. From then on SIGINT, SIGTERM and SIGHUP, unless ignored, only cut short
 * `interruptible_poll`, so that the runner can clean up before it ends.
 */
void interruption_arm(void);

/* The signal that asked us to end, or 0. */
int interruption_signal(void);

/* False once `deadline` (on clock_now) has passed or we were asked to end. */
bool interruptible_poll(struct pollfd *fds, size_t count, uint64_t deadline);

/* Reaps the child, or returns false if we were asked to end first. */
bool interruptible_wait(pid_t pid);

/* Restores the default actions, and ends this process if it was asked to. */
void interruption_disarm(void);
