/* Tables of functions by address. */
#pragma once

#include "core/stacks/cfi.h"

struct symbol {
	uint64_t address;
	const char *name;
	uint32_t size;
	bool local;
	bool unsized;    /* so `size` reaches at most to the next symbol */
	bool overlapped; /* an earlier one reaches into it; symbols_new sets this */
};

struct symbols;

/* Takes an array of struct symbol, in any order. */
struct symbols *symbols_new(GArray *entries);

/* From ".symtab" or ".dynsym"; NULL if there is none. The names stay in `file`. */
struct symbols *symbols_read(struct elf_file *file, const char *section);

/*
 * Ends each function whose size is not recorded where the unwind rules of another begin, so
 * that it does not lend its name to a neighbour whose symbol was stripped.
 */
void symbols_trim(struct symbols *symbols, const struct cfi *cfi);

/* The stubs of the procedure linkage table, each under the name of the function that it calls. */
struct symbols *symbols_read_stubs(struct elf_file *file, const struct symbols *functions);

/* The raw name of the function that covers `address`, or NULL. Both accept NULL. */
const char *symbols_find(const struct symbols *symbols, uint64_t address);
void symbols_free(struct symbols *symbols);

/* Demangled, without parameters or symbol version, and interned. Accepts NULL. */
const char *symbol_demangle(const char *raw);
