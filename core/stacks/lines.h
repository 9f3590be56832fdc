/* Source lines and inlined calls, from a file's DWARF. */
#pragma once

#include "core/stacks/finder.h"
#include "core/stacks/sources.h"

struct lines;

/* Takes the file. NULL if its debug information can't be read. */
struct lines *lines_open(struct elf_file *file, struct finder *finder);

/* Accepts NULL. */
void lines_free(struct lines *lines);

/* As sources_lines. */
size_t lines_find(struct lines *lines, uint64_t address,
		  struct source_line found[SOURCE_LINES_MAX]);
