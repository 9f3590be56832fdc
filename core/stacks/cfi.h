/*
 * DWARF call frame information: .eh_frame and .debug_frame.
 *
 * libdw can answer the same question, but it sizes its tables by the register numbers in the file,
 * so five bytes in a target's binary make it fill gigabytes. A look-up here allocates nothing.
 */
#pragma once

#include "core/stacks/buckets.h"
#include "core/stacks/elf_file.h"
#include "core/stacks/registers.h"

/* Points into the file. All zero where there is none. */
struct cfi {
	struct span entries;
	uint64_t address;  /* of `entries`; 0 for .debug_frame, which is not loaded */
	struct span index; /* sorted pairs of 32-bit offsets: a function's start, and its entry */
	uint64_t start_base;
	uint64_t entry_base;
	struct buckets buckets; /* of the index */
	void *built_index;
	void *inflated;
};

enum place_kind {
	PLACE_UNCHANGED,
	PLACE_UNDEFINED,
	PLACE_AT_OFFSET,     /* stored at the CFA + `offset` */
	PLACE_IS_OFFSET,     /* equal to the CFA + `offset` */
	PLACE_IS_REGISTER,   /* equal to register `number` + `offset` */
	PLACE_AT_EXPRESSION, /* stored where the expression says */
	PLACE_IS_EXPRESSION,
};

/* How to get one of the caller's values. */
struct place {
	uint8_t kind;
	uint8_t number;
	uint32_t expression_size;
	const uint8_t *expression;
	uint64_t offset;
};

/* The rules from `start` up to `end`. The CFA is the caller's stack pointer. */
struct cfi_row {
	uint64_t start;
	uint64_t end;
	bool signal_frame;
	struct place cfa;
	struct place registers[REGISTER_COUNT];
};

void cfi_read_eh_frame(struct cfi *cfi, struct elf_file *file);
void cfi_read_debug_frame(struct cfi *cfi, struct elf_file *file);
void cfi_clear(struct cfi *cfi);

/* False if no rules cover the address, or they are malformed. */
bool cfi_find(const struct cfi *cfi, uint64_t address, struct cfi_row *row);

/* The start of the function that holds `address`, or 0. */
uint64_t cfi_start(const struct cfi *cfi, uint64_t address);

/* The start of the first function above `address`, or UINT64_MAX. */
uint64_t cfi_next_start(const struct cfi *cfi, uint64_t address);

/* One function's rules: what cfi_tables.c finds and cfi_program.c runs. */
struct cfi_function {
	uint64_t start;
	uint64_t size;
	uint64_t code_unit;
	uint64_t data_unit;
	bool signal_frame;
	struct span common_program;
	struct span program;
};

bool cfi_run(const struct cfi_function *function, uint64_t address, struct cfi_row *row);
