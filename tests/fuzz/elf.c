/* Any bytes as a binary: its headers, symbols, stubs, unwind rules and source lines. */
#include "core/stacks/lines.h"
#include "core/stacks/spaces.h"

#define START 0x7f0000000000
#define PLACES 64

static bool endless_stack(void *context, uint64_t address, void *buffer, size_t size)
{
	uint64_t word = START + address / 8 * 37 % *(size_t *)context;

	memcpy(buffer, &word, size);
	return address < 0x1200;
}

static void unwind_everywhere(const uint8_t *data, size_t size)
{
	struct spaces *spaces = spaces_new(&(struct spaces_options){});
	struct unwind_input input = { .registers.known = REGISTERS_ALL,
				      .read = endless_stack,
				      .read_context = &size };
	struct go_layout layout;

	spaces_map(spaces, 1, &(struct mapping){ START, size, 0, MODULE_VDSO, .contents = data });
	spaces_go_layout(spaces, 1, START, &layout);
	input.registers.value[REGISTER_SP] = 0x1000;
	input.registers.value[REGISTER_BP] = 0x1040;
	for (size_t at = 0; at < size; at += size / PLACES + 1) {
		input.registers.value[REGISTER_IP] = START + at;
		stack_unref(spaces_stack(spaces, 1, &input));
	}
	spaces_free(spaces);
}

static void find_lines(const uint8_t *data, size_t size)
{
	struct elf_file *file = elf_file_from_memory(data, size);
	struct source_line found[SOURCE_LINES_MAX];

	if (!file)
		return;

	uint64_t entry = file->header.e_entry;
	struct finder *finder = finder_new(NULL, false);
	struct lines *lines = lines_open(file, finder);

	for (size_t i = 0; lines && i < PLACES; i++)
		lines_find(lines, entry + 3 * i, found);
	lines_free(lines);
	finder_free(finder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size) {
		unwind_everywhere(data, size);
		find_lines(data, size);
	}
	return 0;
}
