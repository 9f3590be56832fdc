/* The names of one binary's functions, from every table that it or its debug file has. */
#pragma once

#include "core/stacks/finder.h"
#include "core/stacks/go_table.h"

struct function_names;

/*
 * Reads all that it needs from `binary`, whose descriptor may then be closed. Every argument must
 * outlive the result.
 */
struct function_names *function_names_read(struct elf_file *binary, const struct go_table *go,
					   struct finder *finder, const struct file_clues *clues);

/* Accepts NULL. */
void function_names_free(struct function_names *names);

/* Demangled and interned; NULL if no function covers `address`. */
const char *function_names_find(struct function_names *names, uint64_t address);

/* Where the function at `address` starts, by its unwind rules, or 0. It needs no name. */
uint64_t function_names_start(const struct function_names *names, uint64_t address);
