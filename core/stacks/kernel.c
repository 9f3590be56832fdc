/* Reads /proc/kallsyms, as a last resort: the kernel takes some 40 ms to print it. */
#include "core/stacks/kernel.h"

#include "core/stacks/elf_file.h"

/* Sizes are not listed, and a larger gap is one between modules. */
#define FUNCTION_SIZE_MAX 65536
#define LINE_SIZE 1024

struct kernel_symbol {
	uint64_t address;
	const char *name;
};

/* Reads on to the next symbol of code. Addresses are 0 for a user who may not see them. */
static bool next_symbol(FILE *list, char line[LINE_SIZE], struct kernel_symbol *symbol)
{
	while (list && fgets_unlocked(line, LINE_SIZE, list)) {
		char *rest;

		symbol->address = strtoull(line, &rest, 16);
		if (strlen(rest) < 4 || !strchr("tTwW", rest[1]))
			continue;
		symbol->name = rest + 3;
		rest[3 + strcspn(rest + 3, "\t\n")] = '\0';
		return symbol->address;
	}
	return false;
}

static uint64_t running_text(void)
{
	g_autoptr(FILE) list = fopen("/proc/kallsyms", "re");
	char line[LINE_SIZE];

	for (struct kernel_symbol symbol; next_symbol(list, line, &symbol);)
		if (g_str_equal(symbol.name, "_text"))
			return symbol.address;
	return 0;
}

void kernel_identify(struct kernel *kernel, const char *build_id, uint64_t text)
{
	uint64_t own_text = text ? running_text() : 0;
	g_autofree char *notes = NULL;
	size_t size = 0;

	g_file_get_contents("/sys/kernel/notes", &notes, &size, NULL);

	g_autofree char *own_id = build_id_from_notes((struct span){ (uint8_t *)notes, size });

	kernel->running =
		build_id ? build_id_equal(build_id, own_id) : own_text && text == own_text;
	kernel->shift = own_text ? own_text - text : 0;
}

static int symbol_compare(gconstpointer left, gconstpointer right)
{
	const struct kernel_symbol *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

static void read_symbols(struct kernel *kernel)
{
	g_autoptr(FILE) list = fopen("/proc/kallsyms", "re");
	char line[LINE_SIZE];
	uint64_t last = 0;
	bool sorted = true;

	kernel->symbols = g_array_new(false, false, sizeof(struct kernel_symbol));
	kernel->names = g_string_chunk_new(1 << 20);
	for (struct kernel_symbol symbol; next_symbol(list, line, &symbol);) {
		if (g_str_equal(symbol.name, "_etext"))
			kernel->text_end = symbol.address;
		/* Of several names for one address, the kernel itself prints the first. */
		if (symbol.address == last)
			continue;
		sorted &= symbol.address > last;
		last = symbol.address;
		symbol.name = g_string_chunk_insert(kernel->names, symbol.name);
		g_array_append_val(kernel->symbols, symbol);
	}
	if (!sorted)
		g_array_sort(kernel->symbols, symbol_compare);
}

const char *kernel_function(struct kernel *kernel, uint64_t address)
{
	const char *function;

	if (!kernel->running)
		return NULL;
	if (!kernel->shift && kernel->name_quickly && kernel->name_quickly(address, &function))
		return function;
	if (!kernel->symbols)
		read_symbols(kernel);

	/* Only the kernel's own code moves as a whole from boot to boot. */
	address += kernel->shift;
	if (kernel->shift && address >= kernel->text_end)
		return NULL;

	const struct kernel_symbol *symbols = (struct kernel_symbol *)kernel->symbols->data;
	size_t low = 0, high = kernel->symbols->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address - symbols[low - 1].address > FUNCTION_SIZE_MAX)
		return NULL;
	return string_intern(symbols[low - 1].name);
}

void kernel_clear(struct kernel *kernel)
{
	g_clear_pointer(&kernel->symbols, g_array_unref);
	g_clear_pointer(&kernel->names, g_string_chunk_free);
}
