/* What is in a 64-bit core file: memory, mapped files, threads. Everything points into its bytes.
 */
#pragma once

#include "core/stacks/elf_file.h"

#include <signal.h>
#include <sys/procfs.h>

#define CORE_THREADS_MAX 32768

/* A range of addresses: a segment of memory, or a mapping of a file. */
struct core_range {
	uint64_t start;
	uint64_t end;
	uint32_t flags;     /* PF_, of a segment */
	struct span dumped; /* of a segment: as much of its start as the file has */
	const char *path;   /* of a mapping */
	uint64_t file_offset;
};

struct core_file {
	bool x86;           /* else the registers are not ours to read */
	bool from_debugger; /* a snapshot: the process may have lived on */
	bool more_threads;  /* than CORE_THREADS_MAX */
	uint64_t full_size; /* that the file should have */
	struct elf_prpsinfo process;
	siginfo_t signal; /* zero if not recorded */
	struct span auxiliary_vector;
	GArray *threads;  /* of struct elf_prstatus; the one that took the signal is first */
	GArray *segments; /* of struct core_range, by address */
	GArray *mappings; /* likewise */
};

bool core_file_detect(const void *bytes, size_t size);

/* Clear `core` afterwards, whatever the result. */
bool core_file_parse(const char *path, struct span bytes, struct core_file *core, GError **error);
void core_file_clear(struct core_file *core);

/* In `segments` or `mappings`; NULL if none holds the address. */
const struct core_range *core_range_find(const GArray *ranges, uint64_t address);

/* The dumped memory from `address` to the end of its segment. */
struct span core_file_memory(const struct core_file *core, uint64_t address);

/* An AT_ value, or 0. */
uint64_t core_file_auxiliary(const struct core_file *core, uint64_t type);

/* The command line, or NULL. The caller frees it with g_strfreev. */
char **core_file_arguments(const struct core_file *core);
