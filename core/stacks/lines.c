/*
 * Indexes units, and the functions of a unit, by address. libdw's own look-ups need
 * .debug_aranges, which clang and Go don't write, and search a whole unit for each address.
 */
#include "core/stacks/lines.h"

#include "core/stacks/symbols.h"

#include <dwarf.h>

#define NESTING_MAX 128
#define RANGES_MAX (16 << 20)

struct range {
	uint64_t start;
	uint64_t end;
	Dwarf_Die die;
};

struct lines {
	struct elf_file *file;
	struct elf_file *shared_file; /* what dwz moved out of several debug files */
	Dwarf *dwarf;
	Dwarf *shared;
	GArray *units;
	GHashTable *functions; /* a unit's ranges, by the address of its first entry */
};

static void add_ranges(GArray *ranges, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0;
	     ranges->len < RANGES_MAX && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		struct range range = { start, end, *die };

		/* Linkers put discarded functions at 0. */
		if (start && start < end)
			g_array_append_val(ranges, range);
	}
}

static int range_compare(gconstpointer left, gconstpointer right)
{
	const struct range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static int range_locate(const void *key, const void *element)
{
	const uint64_t *address = key;
	const struct range *range = element;

	return *address < range->start ? -1 : *address >= range->end;
}

static Dwarf_Die *range_find(GArray *ranges, uint64_t address)
{
	struct range *range = ranges->len ? bsearch(&address, ranges->data, ranges->len,
						    sizeof(*range), range_locate)
					  : NULL;

	return range ? &range->die : NULL;
}

/* .gnu_debugaltlink is a path, and then a build id. */
static void open_shared(struct lines *lines, struct finder *finder)
{
	struct span link = elf_file_read_named(lines->file, ".gnu_debugaltlink");
	const char *path = span_string(link, 0);
	struct span id = span_from(link, path ? strlen(path) + 1 : link.size);
	g_autofree char *build_id = build_id_text(id.bytes, id.size);
	struct file_clues clues = { (char *)path, build_id };

	if (!build_id)
		return;

	/* As a debug link, its name leads to the file itself. */
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

	lines->shared_file = finder_debug_file(
		finder, &clues, (struct span){ (uint8_t *)name, strlen(name) + 1 }, ".debug_str");
	if (!lines->shared_file)
		return;
	lines->shared = elf_file_dwarf(lines->shared_file);
	descriptor_close(&lines->shared_file->fd);
	if (lines->shared)
		dwarf_setalt(lines->dwarf, lines->shared);
}

struct lines *lines_open(struct elf_file *file, struct finder *finder)
{
	struct lines *lines = g_new0(struct lines, 1);
	Dwarf_Die die;

	lines->file = file;
	lines->units = g_array_new(false, false, sizeof(struct range));
	lines->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	lines->dwarf = elf_file_dwarf(file);
	if (!lines->dwarf) {
		lines_free(lines);
		return NULL;
	}
	open_shared(lines, finder);
	descriptor_close(&file->fd);
	for (Dwarf_CU *unit = NULL;
	     !dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL);)
		add_ranges(lines->units, &die);
	g_array_sort(lines->units, range_compare);
	return lines;
}

void lines_free(struct lines *lines)
{
	if (!lines)
		return;
	g_hash_table_unref(lines->functions);
	g_array_unref(lines->units);
	dwarf_end(lines->dwarf);
	dwarf_end(lines->shared);
	elf_file_free(lines->file);
	elf_file_free(lines->shared_file);
	g_free(lines);
}

/* `last` only moves forward, so that bad sibling links can't make entries be visited twice. */
static void add_functions(GArray *ranges, Dwarf_Die *parent, void **last, int depth)
{
	Dwarf_Die die;

	if (depth == NESTING_MAX || dwarf_child(parent, &die))
		return;
	do {
		if (die.addr <= *last)
			return;
		*last = die.addr;
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			add_ranges(ranges, &die);
		add_functions(ranges, &die, last, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static Dwarf_Die *function_at(struct lines *lines, Dwarf_Die *unit, uint64_t address)
{
	GArray *ranges = g_hash_table_lookup(lines->functions, unit->addr);
	void *last = unit->addr;

	if (!ranges) {
		ranges = g_array_new(false, false, sizeof(struct range));
		add_functions(ranges, unit, &last, 0);
		g_array_sort(ranges, range_compare);
		g_hash_table_insert(lines->functions, unit->addr, ranges);
	}
	return range_find(ranges, address);
}

/* Moves `scope` to its block or inlined call that holds `address`. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die die;

	if (dwarf_child(scope, &die))
		return false;
	do {
		if (dwarf_haspc(&die, address) > 0) {
			*scope = die;
			return true;
		}
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static const char *function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *mangled =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	return symbol_demangle(mangled ?: dwarf_diename(die));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

/* `found` is filled from its end, outermost first; the innermost call keeps the last place. */
static size_t find_calls(struct lines *lines, Dwarf_Die *unit, uint64_t address,
			 struct source_line found[SOURCE_LINES_MAX])
{
	Dwarf_Die *function = function_at(lines, unit, address);
	Dwarf_Files *files = NULL;
	size_t at = SOURCE_LINES_MAX - 1;

	found[at].function = function ? function_name(function) : NULL;
	if (!function || dwarf_getsrcfiles(unit, &files, NULL))
		return at;

	Dwarf_Die scope = *function;

	for (int depth = 0; depth < NESTING_MAX && descend(&scope, address); depth++) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		found[at].file = string_intern(
			dwarf_filesrc(files, number_of(&scope, DW_AT_call_file), NULL, NULL));
		found[at].line = number_of(&scope, DW_AT_call_line);
		at -= at > 0;
		found[at].function = function_name(&scope);
	}
	return at;
}

size_t lines_find(struct lines *lines, uint64_t address, struct source_line found[SOURCE_LINES_MAX])
{
	Dwarf_Die *unit = range_find(lines->units, address);
	Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address) : NULL;
	int line = 0;

	if (!row)
		return 0;

	size_t first = find_calls(lines, unit, address, found);

	dwarf_lineno(row, &line);
	found[first].file = string_intern(dwarf_linesrc(row, NULL, NULL));
	found[first].line = line;
	memmove(found, found + first, (SOURCE_LINES_MAX - first) * sizeof(*found));
	return SOURCE_LINES_MAX - first;
}
