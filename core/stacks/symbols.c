/* Reads symbol tables. Nothing is done with a name until an address asks for it. */
#include "core/stacks/symbols.h"

#include "core/stacks/buckets.h"

/* How far back to look for a function that has others nested in it, and for aliases. */
#define NEIGHBOURS_MAX 64
#define STUB_RELOCATIONS_SIZE_MAX (1 << 20)

struct symbols {
	GArray *entries; /* by address */
	struct buckets buckets;
};

/* A section of symbols with its strings, which are known to end in NUL. */
struct table {
	struct span entries;
	struct span strings;
	bool wide;
};

static struct table table_read(struct elf_file *file, const char *name)
{
	const struct elf_section *section = elf_file_section(file, name);

	if (!section || section->header.sh_link >= file->section_count)
		return (struct table){};

	struct span strings = elf_file_read_section(file, &file->sections[section->header.sh_link]);

	if (!strings.size || strings.bytes[strings.size - 1])
		return (struct table){};
	return (struct table){ elf_file_read_section(file, section), strings,
			       file->header.e_ident[EI_CLASS] == ELFCLASS64 };
}

static bool table_get(const struct table *table, size_t index, Elf64_Sym *entry)
{
	Elf32_Sym narrow;

	if (table->wide)
		return span_copy(table->entries, index * sizeof(*entry), entry, sizeof(*entry));
	if (!span_copy(table->entries, index * sizeof(narrow), &narrow, sizeof(narrow)))
		return false;
	*entry = (Elf64_Sym){ narrow.st_name,  narrow.st_info,  narrow.st_other,
			      narrow.st_shndx, narrow.st_value, narrow.st_size };
	return true;
}

static const char *table_name(const struct table *table, const Elf64_Sym *entry)
{
	return entry->st_name ? (const char *)span_from(table->strings, entry->st_name).bytes
			      : NULL;
}

/* A radix sort: several times faster than qsort on the 100,000 symbols of a compiler. */
static void sort_by_address(GArray *entries)
{
	enum {
		BITS = 11,
		DIGITS = 1 << BITS
	};
	struct symbol *spare = table_alloc(entries->len * sizeof(*spare));
	struct symbol *from = (struct symbol *)entries->data, *to = spare;
	uint64_t differing = 0;

	for (size_t i = 0; i < entries->len; i++)
		differing |= from[i].address ^ from[0].address;
	for (unsigned shift = 0; shift < 64 && differing >> shift; shift += BITS) {
		uint32_t next[DIGITS + 1] = {};
		struct symbol *sorted = to;

		for (size_t i = 0; i < entries->len; i++)
			next[(from[i].address >> shift) % DIGITS + 1]++;
		for (size_t digit = 1; digit < DIGITS; digit++)
			next[digit] += next[digit - 1];
		for (size_t i = 0; i < entries->len; i++)
			to[next[(from[i].address >> shift) % DIGITS]++] = from[i];
		to = from;
		from = sorted;
	}
	if (spare && from == spare)
		memcpy(entries->data, spare, entries->len * sizeof(*spare));
	g_free(spare);
}

static uint64_t address_of(const void *entries, size_t index)
{
	return ((const struct symbol *)entries)[index].address;
}

struct symbols *symbols_new(GArray *entries)
{
	struct symbols *symbols = g_new(struct symbols, 1);
	uint64_t next = UINT64_MAX;

	sort_by_address(entries);
	for (size_t i = entries->len; i--;) {
		struct symbol *symbol = &g_array_index(entries, struct symbol, i);

		if (symbol->unsized)
			symbol->size = MIN(symbol->size, next - symbol->address);
		if (i && symbol[-1].address != symbol->address)
			next = symbol->address;
	}
	for (uint64_t i = 0, reach = 0; i < entries->len; i++) {
		struct symbol *symbol = &g_array_index(entries, struct symbol, i);

		symbol->overlapped = reach > symbol->address;
		reach = MAX(reach, symbol->address + symbol->size);
	}
	symbols->entries = entries;
	buckets_init(&symbols->buckets, entries->data, entries->len, address_of);
	return symbols;
}

/* How many bytes of code are left in the symbol's section; 0 if it doesn't name code. */
static uint64_t code_after(const struct elf_file *file, const Elf64_Sym *entry)
{
	int type = ELF64_ST_TYPE(entry->st_info);

	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    entry->st_shndx >= file->section_count)
		return 0;

	const GElf_Shdr *section = &file->sections[entry->st_shndx].header;
	uint64_t inside = entry->st_value - section->sh_addr;

	return (section->sh_flags & SHF_EXECINSTR) && inside < section->sh_size
		       ? section->sh_size - inside
		       : 0;
}

struct symbols *symbols_read(struct elf_file *file, const char *section)
{
	struct table table = table_read(file, section);

	if (!table.entries.size)
		return NULL;

	/* Only a full table has the next function too, to show where an unsized one ends. */
	bool full = g_str_equal(section, ".symtab");
	GArray *entries = g_array_sized_new(false, false, sizeof(struct symbol),
					    table.entries.size / sizeof(Elf64_Sym));
	Elf64_Sym entry;

	for (size_t i = 1; table_get(&table, i, &entry); i++) {
		uint64_t room = code_after(file, &entry);
		struct symbol symbol = {
			.address = entry.st_value,
			.name = table_name(&table, &entry),
			.size = MIN(entry.st_size
					    ?: full ? room
						    : 1,
				    UINT32_MAX),
			.local = ELF64_ST_BIND(entry.st_info) == STB_LOCAL,
			.unsized = !entry.st_size,
		};

		if (room && symbol.name)
			g_array_append_val(entries, symbol);
	}
	return symbols_new(entries);
}

void symbols_trim(struct symbols *symbols, const struct cfi *cfi)
{
	for (size_t i = 0; symbols && i < symbols->entries->len; i++) {
		struct symbol *symbol = &g_array_index(symbols->entries, struct symbol, i);

		if (symbol->unsized)
			symbol->size = MIN(symbol->size,
					   cfi_next_start(cfi, symbol->address) - symbol->address);
	}
}

/* Notes the function that each slot of the global offset table will hold. */
static void name_slots(GHashTable *slots, struct elf_file *file, const char *name,
		       const struct symbols *functions)
{
	const struct elf_section *section = elf_file_section(file, name);

	if (!section || section->header.sh_size > STUB_RELOCATIONS_SIZE_MAX)
		return;

	struct table table = table_read(file, ".dynsym");
	struct span relocations = elf_file_read_section(file, section);
	Elf64_Rela relocation;
	Elf64_Sym entry;

	for (size_t at = 0; span_copy(relocations, at, &relocation, sizeof(relocation));
	     at += sizeof(relocation)) {
		uint32_t type = ELF64_R_TYPE(relocation.r_info);
		const char *function = NULL;

		if (type == R_X86_64_IRELATIVE)
			function = symbols_find(functions, relocation.r_addend);
		else if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
			 table_get(&table, ELF64_R_SYM(relocation.r_info), &entry))
			function = table_name(&table, &entry);
		if (function)
			g_hash_table_insert(slots, GSIZE_TO_POINTER(relocation.r_offset),
					    (char *)function);
	}
}

/* The slot that a stub jumps through: `[endbr64] [bnd] jmp *slot(%rip)`. 0 for other code. */
static uint64_t stub_slot(struct span code, uint64_t address)
{
	size_t at = span_u32(code, 0) == 0xfa1e0ff3 ? 4 : 0;

	at += (uint8_t)span_u32(code, at) == 0xf2;
	if ((uint16_t)span_u32(code, at) != 0x25ff)
		return 0;
	return address + at + 6 + (int32_t)span_u32(code, at + 2);
}

struct symbols *symbols_read_stubs(struct elf_file *file, const struct symbols *functions)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got" };

	if (file->header.e_machine != EM_X86_64)
		return NULL;

	g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);
	GArray *entries = g_array_new(false, false, sizeof(struct symbol));

	name_slots(slots, file, ".rela.plt", functions);
	if (elf_file_section(file, ".plt.got"))
		name_slots(slots, file, ".rela.dyn", functions);
	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
		const struct elf_section *section = elf_file_section(file, sections[i]);
		struct span code = elf_file_read_section(file, section);

		/* A stub is 8 or 16 bytes long, and ends where the next begins. */
		for (size_t at = 0; at < code.size; at += 8) {
			struct symbol stub = { section->header.sh_addr + at,
					       .size = MIN(16, code.size - at), .unsized = true };
			uint64_t slot = stub_slot(span_from(code, at), stub.address);

			stub.name =
				slot ? g_hash_table_lookup(slots, GSIZE_TO_POINTER(slot)) : NULL;
			if (slot)
				g_array_append_val(entries, stub);
		}
	}
	return symbols_new(entries);
}

/* Of two names for one function, the one that its callers would use: free, not __libc_free. */
static bool is_better_alias(const struct symbol *symbol, const struct symbol *best)
{
	size_t marks = strspn(symbol->name, "_"), best_marks = strspn(best->name, "_");

	if (symbol->unsized != best->unsized)
		return best->unsized;
	if (symbol->local != best->local)
		return best->local;
	if (marks != best_marks)
		return marks < best_marks;
	return strcspn(symbol->name, "@") < strcspn(best->name, "@");
}

const char *symbols_find(const struct symbols *symbols, uint64_t address)
{
	if (!symbols)
		return NULL;

	const struct symbol *entries = (struct symbol *)symbols->entries->data, *best = NULL;
	size_t low = buckets_count_up_to(&symbols->buckets, entries, address_of, address);

	for (size_t back = 1; back <= MIN(low, NEIGHBOURS_MAX); back++) {
		const struct symbol *symbol = &entries[low - back];

		/* A label inside a function gives way to the function. */
		if (best && !best->unsized && symbol->address != best->address)
			break;
		if (symbol->name && address - symbol->address < symbol->size &&
		    (!best || is_better_alias(symbol, best)))
			best = symbol;
		if (!symbol->overlapped)
			break;
	}
	return best ? best->name : NULL;
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	g_array_unref(symbols->entries);
	buckets_clear(&symbols->buckets);
	g_free(symbols);
}
