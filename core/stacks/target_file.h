/* Opening the files that a target names, any of which may be a trap. */
#pragma once

#include "core/base.h"

#include <sys/stat.h>

/*
 * Opens a regular file for reading, and nothing else: no FIFO, device or file of /proc or /sys is
 * ever opened, and no lease waited for. With a `pid`, the path and its links are resolved inside
 * that process's root. `flags` may be O_NOFOLLOW. Returns -1 on failure.
 */
int target_file_open(pid_t pid, const char *path, int flags, struct stat *status);
