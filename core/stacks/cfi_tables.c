/* Finds a function's entry. The formats are in DWARF 5, 6.4.1, and the LSB's "Exception Frames". */
#include "core/stacks/cfi.h"

#include <dwarf.h>
#include <zlib.h>

#define ENTRY_SIZE_MAX (256 << 10)
#define AUGMENTATION_SIZE_MAX 16
#define INDEX_HEADER_SIZE 12

/* An entry that is common to several functions (a CIE), or a function's own (an FDE). */
struct entry {
	bool common;
	uint64_t common_offset; /* in a function's */
	struct span body;
	uint64_t next_offset;
};

struct index_pair {
	int32_t start;
	int32_t entry;
};

static bool entry_at(const struct cfi *cfi, uint64_t offset, struct entry *entry)
{
	struct span rest = span_from(cfi->entries, offset);
	uint64_t size = span_take_unsigned(&rest, 4);
	bool wide = size == UINT32_MAX;

	if (wide)
		size = span_take_unsigned(&rest, 8);
	if (!size || size > rest.size)
		return false;

	uint64_t body_offset = rest.bytes - cfi->entries.bytes;

	entry->body = span_take(&rest, size);
	entry->next_offset = body_offset + size;

	int64_t link = span_take_signed(&entry->body, wide && !cfi->address ? 8 : 4);

	entry->common = link == (cfi->address ? 0 : -1);
	entry->common_offset = cfi->address ? body_offset - link : (uint64_t)link;
	return true;
}

static uint64_t take_pointer(const struct cfi *cfi, struct span *bytes, uint8_t encoding)
{
	uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel && bytes->size
				? cfi->address + (bytes->bytes - cfi->entries.bytes)
				: 0;
	uint8_t form = encoding & 7;
	size_t size = form == DW_EH_PE_udata2 ? 2 : form == DW_EH_PE_udata4 ? 4 : 8;

	if (form == DW_EH_PE_uleb128)
		return base + span_take_leb(bytes, encoding & DW_EH_PE_signed);
	return base + (encoding & DW_EH_PE_signed ? (uint64_t)span_take_signed(bytes, size)
						  : span_take_unsigned(bytes, size));
}

/* Each letter after the 'z' has its data, in order. Returns how addresses are encoded. */
static uint8_t read_augmentation(const struct cfi *cfi, const char *letters, struct span data,
				 struct cfi_function *function)
{
	uint8_t encoding = DW_EH_PE_absptr;

	for (; *letters; letters++) {
		if (*letters == 'R')
			encoding = span_take_unsigned(&data, 1);
		else if (*letters == 'L')
			span_take(&data, 1);
		else if (*letters == 'P')
			take_pointer(cfi, &data, span_take_unsigned(&data, 1));
		else if (*letters == 'S')
			function->signal_frame = true;
	}
	return encoding;
}

static bool function_read(const struct cfi *cfi, struct entry own, struct cfi_function *function)
{
	struct entry common;

	if (own.common || !entry_at(cfi, own.common_offset, &common) || !common.common ||
	    own.body.size > ENTRY_SIZE_MAX || common.body.size > ENTRY_SIZE_MAX)
		return false;

	struct span *header = &common.body;
	uint8_t version = span_take_unsigned(header, 1), encoding = DW_EH_PE_absptr;
	const char *letters = span_string(
		(struct span){ header->bytes, MIN(header->size, AUGMENTATION_SIZE_MAX) }, 0);

	if (!letters || (*letters && *letters != 'z' && !g_str_equal(letters, "S")))
		return false;
	/* Version 4 adds the sizes of an address and of a segment selector. */
	span_take(header, strlen(letters) + 1 + (version >= 4 ? 2 : 0));
	function->signal_frame = *letters == 'S';
	function->code_unit = span_take_uleb(header);
	function->data_unit = span_take_sleb(header);
	if (span_take_uleb(header) != REGISTER_IP)
		return false;
	if (*letters == 'z')
		encoding = read_augmentation(cfi, letters + 1,
					     span_take(header, span_take_uleb(header)), function);
	function->start = take_pointer(cfi, &own.body, encoding);
	function->size = take_pointer(cfi, &own.body, encoding & 15);
	if (*letters == 'z')
		span_take(&own.body, span_take_uleb(&own.body));
	function->common_program = *header;
	function->program = own.body;
	return true;
}

static int pair_compare(gconstpointer left, gconstpointer right)
{
	const struct index_pair *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static uint64_t start_of(const void *table, size_t number)
{
	const struct cfi *cfi = table;

	return cfi->start_base + (int32_t)span_u32(cfi->index, 8 * number);
}

/* For .debug_frame and static programs, which come without one. `base` is near the code. */
static void build_index(struct cfi *cfi, uint64_t base)
{
	GArray *pairs = g_array_new(false, false, sizeof(struct index_pair));
	struct cfi_function function;
	struct entry entry;

	for (uint64_t at = 0; entry_at(cfi, at, &entry); at = entry.next_offset) {
		/* Linkers put discarded functions at 0. */
		if (!function_read(cfi, entry, &function) || !function.start || !function.size)
			continue;

		struct index_pair pair = { (int32_t)(function.start - base), (int32_t)at };

		g_array_append_val(pairs, pair);
	}
	g_array_sort(pairs, pair_compare);
	cfi->start_base = base;
	cfi->index.size = pairs->len * sizeof(struct index_pair);
	cfi->index.bytes = cfi->built_index = g_array_free(pairs, false);
	buckets_init(&cfi->buckets, cfi, cfi->index.size / 8, start_of);
}

void cfi_read_eh_frame(struct cfi *cfi, struct elf_file *file)
{
	/* The one layout that linkers write: where the entries are, a count, and the pairs. */
	static const uint8_t layout[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					  DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const struct elf_section *section = elf_file_section(file, ".eh_frame");
	const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
	struct span header = segment ? elf_file_read(file, segment->p_offset, segment->p_filesz)
				     : (struct span){};

	*cfi = (struct cfi){ elf_file_read_section(file, section),
			     section ? section->header.sh_addr : 0 };
	if (header.size < INDEX_HEADER_SIZE || memcmp(header.bytes, layout, sizeof(layout)) != 0) {
		build_index(cfi, file->header.e_entry);
		return;
	}
	if (!section) {
		cfi->address = segment->p_vaddr + 4 + (int32_t)span_u32(header, 4);
		cfi->entries = elf_file_read_address(file, cfi->address, ELF_TABLE_SIZE_MAX);
	}
	cfi->index = span_from(header, INDEX_HEADER_SIZE);
	cfi->index.size = MIN(cfi->index.size, span_u32(header, 8) * sizeof(struct index_pair));
	cfi->start_base = segment->p_vaddr;
	cfi->entry_base = segment->p_vaddr - cfi->address;
	buckets_init(&cfi->buckets, cfi, cfi->index.size / 8, start_of);
}

static struct span inflate_section(struct cfi *cfi, struct elf_file *file, struct span packed)
{
	Elf64_Chdr header;

	if (!span_copy(packed, 0, &header, sizeof(header)) || header.ch_type != ELFCOMPRESS_ZLIB ||
	    header.ch_size > ELF_TABLE_SIZE_MAX || !elf_file_reserve(file, header.ch_size))
		return (struct span){};

	uLongf size = header.ch_size;

	packed = span_from(packed, sizeof(header));
	cfi->inflated = g_try_malloc(size);
	if (!cfi->inflated || uncompress(cfi->inflated, &size, packed.bytes, packed.size) != Z_OK)
		return (struct span){};
	return (struct span){ cfi->inflated, size };
}

void cfi_read_debug_frame(struct cfi *cfi, struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".debug_frame");

	*cfi = (struct cfi){ elf_file_read_section(file, section) };
	if (section && section->header.sh_flags & SHF_COMPRESSED)
		cfi->entries = inflate_section(cfi, file, cfi->entries);
	build_index(cfi, file->header.e_entry);
}

void cfi_clear(struct cfi *cfi)
{
	buckets_clear(&cfi->buckets);
	g_free(cfi->built_index);
	g_free(cfi->inflated);
	*cfi = (struct cfi){};
}

/* How many functions start at or below `address`. */
static size_t count_up_to(const struct cfi *cfi, uint64_t address)
{
	return buckets_count_up_to(&cfi->buckets, cfi, start_of, address);
}

uint64_t cfi_next_start(const struct cfi *cfi, uint64_t address)
{
	size_t next = count_up_to(cfi, address);

	return next < cfi->index.size / 8 ? start_of(cfi, next) : UINT64_MAX;
}

static bool function_at(const struct cfi *cfi, uint64_t address, struct cfi_function *function)
{
	size_t count = count_up_to(cfi, address);
	struct entry entry;

	return count &&
	       entry_at(cfi, cfi->entry_base + (int32_t)span_u32(cfi->index, 8 * count - 4),
			&entry) &&
	       function_read(cfi, entry, function) && address - function->start < function->size;
}

uint64_t cfi_start(const struct cfi *cfi, uint64_t address)
{
	struct cfi_function function;

	return function_at(cfi, address, &function) ? function.start : 0;
}

bool cfi_find(const struct cfi *cfi, uint64_t address, struct cfi_row *row)
{
	struct cfi_function function;

	return function_at(cfi, address, &function) && cfi_run(&function, address, row);
}
