/* Finds the file that a mapping came from, and the debug files that go with it. Thread-safe. */
#pragma once

#include "core/stacks/elf_file.h"

#include <sys/stat.h>

#define WITNESSES_MAX 4

/* What is known of a mapped file. */
struct file_clues {
	char *path;
	char *build_id; /* or NULL */
	ino_t inode;    /* or 0 */
	/* A live process that maps it, then its ancestors, which may outlive it in its container.
	 */
	pid_t witnesses[WITNESSES_MAX];
	uint64_t start; /* of the first witness's mapping */
	uint64_t end;
};

struct finder;

struct finder *finder_new(const char *const *search_dirs, bool download);
void finder_free(struct finder *finder);

/* Opens the file where the process had it, without reading it. -1 if none has the right inode. */
int finder_open_mapped(const struct file_clues *clues, struct stat *status);

/* The binary, checked by build id or else by inode; NULL if it is nowhere to be found. */
struct elf_file *finder_binary(struct finder *finder, const struct file_clues *clues,
			       struct stat *status);

/* A file of the same build that has `section`, or NULL. `link` is .gnu_debuglink, or empty. */
struct elf_file *finder_debug_file(struct finder *finder, const struct file_clues *clues,
				   struct span link, const char *section);
