/* Finds the file that a mapping came from, and the debug files that go with it. Thread-safe. */
#pragma once

#include "core/stacks/elf_file.h"
#include "core/stacks/spaces.h"

#include <sys/stat.h>

#define WITNESSES_MAX 4

/* What is known of a mapped file. */
struct file_clues {
	char *path;
	char *build_id;          /* or NULL */
	ino_t inode;             /* or 0 */
	uint32_t first_page_crc; /* or 0 */
	/* A live process that maps it, then its ancestors, which may outlive it in its container.
	 */
	pid_t witnesses[WITNESSES_MAX];
	uint64_t start; /* of the first witness's mapping */
	uint64_t end;
};

struct finder;

/* Sets the build id, which the caller frees, or else the checksum, from a file's first page. */
void file_clues_from_page(struct file_clues *clues, const void *page);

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
