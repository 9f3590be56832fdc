/* The DWARF expressions that unwind rules use: for realigned stacks, PLT stubs and assembly. */
#pragma once

#include "core/stack.h"
#include "core/stacks/cfi.h"

struct stack_reader {
	bool (*read)(const void *context, uint64_t address, uint64_t *word);
	const void *context;
};

/*
 * Turns a frame's registers into its caller's. On failure returns false, with the reason why the
 * stack ends.
 */
bool expression_step(const struct cfi_row *row, struct registers *registers,
		     struct stack_reader reader, enum stack_end *end);
