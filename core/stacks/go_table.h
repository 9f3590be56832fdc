/* The table of functions that every Go program carries, even stripped: Go 1.18 and later. */
#pragma once

#include "core/stacks/elf_file.h"
#include "core/stacks/go_layout.h"

/* Points into the file. All zero for a program that is not Go's. */
struct go_table {
	uint64_t text;
	uint32_t count;
	size_t flags_offset; /* in a function's record */
	struct span names;
	struct span units;
	struct span files;
	struct span values;
	struct span functions;
};

struct go_function {
	const char *name;
	uint64_t entry;
	bool outermost; /* nothing called it */
	bool writes_sp; /* it switches stacks, so its frame's size leads nowhere */
	struct span record;
};

bool go_table_read(struct elf_file *file, struct go_table *table);

/* `text` is the address of the first function. */
bool go_table_parse(struct span bytes, uint64_t text, struct go_table *table);

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* Bytes between the stack pointer and the return address at `address`; -1 if unknown. */
int32_t go_function_frame_size(const struct go_table *table, const struct go_function *function,
			       uint64_t address);

/* The source line, or 0 with a NULL `file`. */
uint32_t go_function_line(const struct go_table *table, const struct go_function *function,
			  uint64_t address, const char **file);

/* False for a program without cgo, or a runtime that is not recognized. */
bool go_layout_read(struct elf_file *file, const struct go_table *table, struct go_layout *layout);
