/*
 * An ELF file, as a private copy that is filled in piece by piece. The file itself is never
 * mapped, so truncating it can't raise SIGBUS, and no byte changes once it has been checked.
 */
#pragma once

#include "core/base.h"

#include <elfutils/libdw.h>
#include <gelf.h>

#define ELF_FILE_SIZE_MAX (64ULL << 30)
#define ELF_TABLE_SIZE_MAX (256ULL << 20) /* of one table of symbols, strings or rules */
#define ELF_DWARF_SIZE_MAX (4ULL << 30)   /* of all debug sections, decompressed */
#define BUILD_ID_SIZE_MAX 20              /* as in the kernel's records */

struct span {
	const uint8_t *bytes;
	size_t size;
};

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

/* libdw on the debug sections whose names start with `prefix`. Once for each file; may be NULL. */
Dwarf *elf_file_dwarf(struct elf_file *file, const char *prefix);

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

/* The part from `offset` on; empty if that is outside. */
static inline struct span span_from(struct span span, uint64_t offset)
{
	return offset < span.size ? (struct span){ span.bytes + offset, span.size - offset }
				  : (struct span){};
}

/* Copies `size` bytes at `offset`, if they are all inside. */
static inline bool span_copy(struct span span, uint64_t offset, void *value, size_t size)
{
	if (offset >= span.size || size > span.size - offset)
		return false;
	memcpy(value, span.bytes + offset, size);
	return true;
}

/* These read 0 outside. */
static inline uint32_t span_u32(struct span span, uint64_t offset)
{
	uint32_t value = 0;

	span_copy(span, offset, &value, sizeof(value));
	return value;
}

static inline uint64_t span_u64(struct span span, uint64_t offset)
{
	uint64_t value = 0;

	span_copy(span, offset, &value, sizeof(value));
	return value;
}

#define STRING_SIZE_MAX 65536

/* The string at `offset`, or NULL if it doesn't end inside the span and within the limit. */
static inline const char *span_string(struct span span, uint64_t offset)
{
	span = span_from(span, offset);
	return span.size && memchr(span.bytes, 0, MIN(span.size, STRING_SIZE_MAX))
		       ? (const char *)span.bytes
		       : NULL;
}
