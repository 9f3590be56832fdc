/* Asks a binary's own tables first, and looks for a debug file only when they fail. */
#include "core/stacks/function_names.h"

#include "core/number_map.h"
#include "core/stacks/symbols.h"

#include <lzma.h>

/* Symbols shrink to about a tenth. */
#define EMBEDDED_RATIO_MAX 512

struct function_names {
	struct elf_file *binary;
	const struct go_table *go;
	struct finder *finder;
	const struct file_clues *clues;
	struct cfi cfi;
	struct symbols *own;
	struct symbols *stubs;
	bool debug_tried;
	struct elf_file *debug_file;
	struct symbols *debug;
	struct number_map demangled; /* by the address of the raw name */
};

struct function_names *function_names_read(struct elf_file *binary, const struct go_table *go,
					   struct finder *finder, const struct file_clues *clues)
{
	struct function_names *names = g_new(struct function_names, 1);

	*names = (struct function_names){ binary, go, finder, clues };

	names->own = symbols_read(binary, ".symtab") ?: symbols_read(binary, ".dynsym");
	cfi_read_eh_frame(&names->cfi, binary);
	symbols_trim(names->own, &names->cfi);
	names->stubs = symbols_read_stubs(binary, names->own);
	elf_file_read_named(binary, ".gnu_debuglink");
	elf_file_read_named(binary, ".gnu_debugdata");
	return names;
}

void function_names_free(struct function_names *names)
{
	if (!names)
		return;
	cfi_clear(&names->cfi);
	symbols_free(names->own);
	symbols_free(names->stubs);
	symbols_free(names->debug);
	elf_file_free(names->debug_file);
	number_map_clear(&names->demangled);
	g_free(names);
}

/* MiniDebugInfo: a file with the symbols that .dynsym lacks, compressed with xz. */
static struct elf_file *unpack_embedded(struct span packed)
{
	size_t most = MIN(EMBEDDED_RATIO_MAX * packed.size, ELF_TABLE_SIZE_MAX);

	for (size_t room = 8 * packed.size; room && room <= most; room *= 4) {
		g_autofree uint8_t *bytes = g_try_malloc(room);
		uint64_t memory = ELF_TABLE_SIZE_MAX;
		size_t read = 0, size = 0;
		lzma_ret result = lzma_stream_buffer_decode(&memory, 0, NULL, packed.bytes, &read,
							    packed.size, bytes, &size, room);

		if (result != LZMA_BUF_ERROR)
			return result == LZMA_OK ? elf_file_from_memory(bytes, size) : NULL;
	}
	return NULL;
}

static const struct symbols *debug_symbols(struct function_names *names)
{
	if (names->debug_tried)
		return names->debug;
	names->debug_tried = true;
	names->debug_file =
		finder_debug_file(names->finder, names->clues,
				  elf_file_read_named(names->binary, ".gnu_debuglink"), ".symtab")
			?: unpack_embedded(elf_file_read_named(names->binary, ".gnu_debugdata"));
	if (!names->debug_file)
		return NULL;
	names->debug = symbols_read(names->debug_file, ".symtab");
	symbols_trim(names->debug, &names->cfi);
	descriptor_close(&names->debug_file->fd);
	return names->debug;
}

static const char *demangle_once(struct function_names *names, const char *raw)
{
	const char *name = (char *)number_map_get(&names->demangled, (uintptr_t)raw);

	if (!name && (name = symbol_demangle(raw)))
		number_map_set(&names->demangled, (uintptr_t)raw, (uintptr_t)name);
	return name;
}

const char *function_names_find(struct function_names *names, uint64_t address)
{
	struct go_function function;

	if (go_table_find(names->go, address, &function))
		return string_intern(function.name);

	const char *name = demangle_once(names, symbols_find(names->own, address));

	if (name)
		return name;
	if ((name = demangle_once(names, symbols_find(names->stubs, address)))) {
		g_autofree char *stub = g_strconcat(name, "@plt", NULL);

		return string_intern(stub);
	}
	return demangle_once(names, symbols_find(debug_symbols(names), address));
}

uint64_t function_names_start(const struct function_names *names, uint64_t address)
{
	return cfi_start(&names->cfi, address);
}
