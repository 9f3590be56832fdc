/*
 * An ELF file, as a private copy that is filled in piece by piece. The file itself is never
 * mapped, so truncating it can't raise SIGBUS, and no byte changes once it has been checked.
 */
#pragma once

#include "core/stacks/span.h"

#include <elfutils/libdw.h>
#include <gelf.h>

#define ELF_FILE_SIZE_MAX (64ULL << 30)
#define ELF_TABLE_SIZE_MAX (256ULL << 20) /* of one table of symbols, strings or rules */
#define ELF_TABLES_SIZE_MAX (2ULL << 30)  /* of those of all open files */
#define ELF_DWARF_SIZE_MAX (4ULL << 30)   /* of all debug sections, decompressed */
#define BUILD_ID_SIZE_MAX 20              /* as in the kernel's records */

struct elf_section {
	const char *name;
	GElf_Shdr header;
};

struct elf_file {
	Elf *elf;
	GElf_Ehdr header;
	GElf_Phdr *segments;
	size_t segment_count;
	struct elf_section *sections;
	size_t section_count;
	char *build_id; /* in hex, or NULL */
	int fd;         /* -1 once released: only what was read before can be read again */
	uint8_t *copy;
	size_t size;
	uint8_t *loaded; /* a bit for each page of the copy */
	size_t reserved; /* its share of ELF_TABLES_SIZE_MAX */
};

/* Takes the descriptor. Both return NULL for anything but an x86 executable or library. */
struct elf_file *elf_file_from_descriptor(int fd, size_t size);
struct elf_file *elf_file_from_memory(const void *bytes, size_t size);

/* Accepts NULL. */
void elf_file_free(struct elf_file *file);

typedef struct elf_file elf_file;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(elf_file, elf_file_free)

/* A section that has contents, or NULL. */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);

/* The first segment of a type, or NULL. */
const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);

/* These give an empty span for what is absent, out of bounds, too large or unreadable. */
struct span elf_file_read(struct elf_file *file, uint64_t offset, uint64_t size);
struct span elf_file_read_section(struct elf_file *file, const struct elf_section *section);
struct span elf_file_read_named(struct elf_file *file, const char *name);
struct span elf_file_read_address(struct elf_file *file, uint64_t address, uint64_t size);

/* Counts memory that is made from the file against ELF_TABLES_SIZE_MAX, if there is room. */
bool elf_file_reserve(struct elf_file *file, size_t size);

/* How much memory the ELF files read so far can account for. Safe in a signal handler. */
size_t elf_files_memory(void);

/* libdw on the debug sections. Once for each file; may be NULL. */
Dwarf *elf_file_dwarf(struct elf_file *file);

/* In hex, cut to BUILD_ID_SIZE_MAX bytes; NULL if empty. The caller frees it. */
char *build_id_text(const uint8_t *bytes, size_t size);

/* Whether two ids in hex are the same, given that old perf files pad theirs with zeros. */
bool build_id_equal(const char *left, const char *right);

/* Finds the GNU build id among ELF notes. */
char *build_id_from_notes(struct span notes);

struct elf_note {
	uint32_t type;
	const char *owner; /* NULL if malformed */
	struct span contents;
};

/* Takes the next note off `notes`. False at their end, or at one that is cut short. */
bool elf_note_next(struct span *notes, struct elf_note *note);
