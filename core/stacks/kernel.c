/* Reads /proc/kallsyms, as a last resort: the kernel takes some 40 ms to print it. */
#include "core/stacks/kernel.h"

#include "core/stacks/symbols.h"

/* Sizes are not listed, and a larger gap is one between modules. */
#define FUNCTION_SIZE_MAX 65536
#define LINE_SIZE 1024

/* Reads on to the next symbol of code. Addresses are 0 for a user who may not see them. */
static bool next_symbol(FILE *list, char line[LINE_SIZE], struct symbol *symbol)
{
	while (list && fgets_unlocked(line, LINE_SIZE, list)) {
		char *rest;

		*symbol = (struct symbol){ strtoull(line, &rest, 16), .size = FUNCTION_SIZE_MAX,
					   .unsized = true };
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

	for (struct symbol symbol; next_symbol(list, line, &symbol);)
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

static void read_symbols(struct kernel *kernel)
{
	g_autoptr(FILE) list = fopen("/proc/kallsyms", "re");
	char line[LINE_SIZE];
	uint64_t last = 0;
	GArray *entries = g_array_new(false, false, sizeof(struct symbol));

	kernel->names = g_string_chunk_new(1 << 20);
	for (struct symbol symbol; next_symbol(list, line, &symbol);) {
		if (g_str_equal(symbol.name, "_etext"))
			kernel->text_end = symbol.address;
		/* Of several names for one address, the kernel itself prints the first. */
		if (symbol.address == last)
			continue;

		last = symbol.address;
		symbol.name = g_string_chunk_insert(kernel->names, symbol.name);
		g_array_append_val(entries, symbol);
	}
	kernel->symbols = symbols_new(entries);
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
	return string_intern(symbols_find(kernel->symbols, address));
}

void kernel_clear(struct kernel *kernel)
{
	g_clear_pointer(&kernel->symbols, symbols_free);
	g_clear_pointer(&kernel->names, g_string_chunk_free);
}
