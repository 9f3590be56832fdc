/* Opening the files that users name, where others may have planted things. */
#pragma once

#include "core/base.h"

/* The contents of a file, or of standard input for "-". */
GBytes *input_load(const char *path, GError **error);

/*
 * Opens the folder that `path` is in, following only links that belong to us or to root.
 * Returns an O_PATH descriptor, or -1.
 */
int output_folder_open(const char *path, GError **error);

enum output_place {
	OUTPUT_REFUSED,
	OUTPUT_FREE,
	OUTPUT_FILE,   /* a regular file is there */
	OUTPUT_STREAM, /* a device or FIFO of our own or root's, now open at `*fd` */
};

/* What is at `path`, whose folder is open at `folder`. */
enum output_place output_inspect(int folder, const char *path, int *fd, GError **error);

/* Creates `path` there with mode 0600, unless anything has that name. Returns -1 on failure. */
int output_create(int folder, const char *path, GError **error);

/*
 * A stream for an export: a new file of mode 0600 that replaces a regular one, or standard output
 * for NULL and "-". Devices and FIFOs of our own or root's are written in place.
 */
FILE *output_open(const char *path, GError **error);

/* Closes it, and reports any write that failed on the way. */
bool output_close(FILE *stream, const char *path, GError **error);
