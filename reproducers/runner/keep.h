/* Keeping what a run or a guest left. */
#pragma once

#include "core/base.h"

/* Writes a private file, and makes the folders above it. An older recording is moved aside. */
bool file_keep(const char *path, const void *data, size_t size, GError **error);

/* Where the last `count` lines of `text` start. */
const char *last_lines(const char *text, int count);
