/* A recording's place on disk: never over another's evidence, and locked while it is written. */
#pragma once

#include "core/base.h"

struct recording_file {
	int fd;
	int folder;
	char *path;
	char *name;
	char *moved_to; /* where the file that was there went */
	bool created;   /* false for a device or a FIFO */
};

struct recording_file *recording_file_create(const char *path, GError **error);

/* Removes the new file and puts the old one back. */
void recording_file_undo(struct recording_file *file);

void recording_file_free(struct recording_file *file);

/* The pid that is writing the file open at `fd`; 0 for nobody, -1 for one we can't see. */
pid_t recording_file_holder(int fd);
