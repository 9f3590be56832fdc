/* Reads .gopclntab, whose layout is in the Go runtime's symtab.go. */
#include "core/stacks/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
/* Two zeros, the size of an instruction's unit and that of a pointer. */
#define HEADER_X86_64 0x08010000
#define VALUES_SIZE_MAX (1 << 20)

enum {
	HEADER_COUNT = 8,
	HEADER_TEXT = 24,
	HEADER_NAMES = 32,
	HEADER_UNITS = 40,
	HEADER_FILES = 48,
	HEADER_VALUES = 56,
	HEADER_FUNCTIONS = 64
};

enum {
	RECORD_NAME = 4,
	RECORD_SP = 16,
	RECORD_FILE = 20,
	RECORD_LINE = 24,
	RECORD_UNIT = 32,
	RECORD_FLAGS_1_18 = 37,
	RECORD_FLAGS_1_20 = 41
};

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_SP_WRITE = 2
};

bool go_table_parse(struct span bytes, uint64_t text, struct go_table *table)
{
	uint32_t magic = span_u32(bytes, 0);
	uint64_t count = span_u64(bytes, HEADER_COUNT);

	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || span_u32(bytes, 4) != HEADER_X86_64)
		return false;

	struct span functions = span_from(bytes, span_u64(bytes, HEADER_FUNCTIONS));

	if (!count || count >= functions.size / 8)
		return false;
	*table = (struct go_table){
		.text = text,
		.count = count,
		.flags_offset = magic == MAGIC_1_18 ? RECORD_FLAGS_1_18 : RECORD_FLAGS_1_20,
		.names = span_from(bytes, span_u64(bytes, HEADER_NAMES)),
		.units = span_from(bytes, span_u64(bytes, HEADER_UNITS)),
		.files = span_from(bytes, span_u64(bytes, HEADER_FILES)),
		.values = span_from(bytes, span_u64(bytes, HEADER_VALUES)),
		.functions = functions,
	};
	return true;
}

static struct span record_at(const struct go_table *table, size_t index)
{
	return span_from(table->functions, span_u32(table->functions, 8 * index + 4));
}

static bool function_at(const struct go_table *table, size_t index, struct go_function *function)
{
	struct span record = record_at(table, index);
	uint8_t flags;

	if (!span_copy(record, table->flags_offset, &flags, 1))
		return false;
	*function = (struct go_function){
		.name = span_string(table->names, span_u32(record, RECORD_NAME)),
		.entry = table->text + span_u32(table->functions, 8 * index),
		.outermost = flags & FLAG_TOP_FRAME,
		.writes_sp = flags & FLAG_SP_WRITE,
		.record = record,
	};
	return function->name;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
	uint64_t offset = address - table->text;
	size_t low = 0, high = table->count;

	/* One more entry marks the end of the last function. */
	if (offset < span_u32(table->functions, 0) ||
	    offset >= span_u32(table->functions, 8 * high))
		return false;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (span_u32(table->functions, 8 * middle) <= offset)
			low = middle;
		else
			high = middle;
	}
	return function_at(table, low, function);
}

static bool find_by_name(const struct go_table *table, const char *name,
			 struct go_function *function)
{
	size_t size = strlen(name) + 1;

	for (size_t i = 0; i < table->count; i++) {
		struct span text =
			span_from(table->names, span_u32(record_at(table, i), RECORD_NAME));

		/* Where a wrapper has the same name, the assembly original comes first. */
		if (text.size >= size && !memcmp(text.bytes, name, size))
			return function_at(table, i, function);
	}
	return false;
}

/* A function's tables are runs of: the change of the value, in zig-zag form, and a length. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
			size_t field, uint64_t address)
{
	uint32_t start = span_u32(function->record, field), value = -1;
	struct span runs = start ? span_from(table->values, start) : (struct span){};

	runs.size = MIN(runs.size, VALUES_SIZE_MAX);
	for (uint64_t end = function->entry; runs.size;) {
		uint32_t change = span_take_uleb(&runs);

		if (!change && end != function->entry)
			break;
		value += -(change & 1) ^ (change >> 1);
		end += span_take_uleb(&runs);
		if (address < end)
			return value;
	}
	return -1;
}

int32_t go_function_frame_size(const struct go_table *table, const struct go_function *function,
			       uint64_t address)
{
	return value_at(table, function, RECORD_SP, address);
}

uint32_t go_function_line(const struct go_table *table, const struct go_function *function,
			  uint64_t address, const char **file)
{
	int32_t number = value_at(table, function, RECORD_FILE, address);
	int32_t line = value_at(table, function, RECORD_LINE, address);
	uint64_t slot = (uint64_t)span_u32(function->record, RECORD_UNIT) + number;

	*file = number >= 0 && line > 0
			? span_string(table->files, span_u32(table->units, 4 * slot))
			: NULL;
	return *file ? line : 0;
}

/*
 * The header's field is 0 where the linker left it to a relocation, and in Go 1.26. Go's functions
 * are contiguous, so the program's entry point places them all: it is Go's own, or else C's, which
 * loads the address of Go's `main` for libc.
 */
static bool place_text(struct elf_file *file, struct go_table *table)
{
	const struct elf_section *text = elf_file_section(file, ".text");
	struct span start = elf_file_read_address(file, file->header.e_entry, 64);
	struct go_function function;

	if (text && find_by_name(table, "_rt0_amd64_linux", &function) &&
	    text->header.sh_addr + function.entry == file->header.e_entry) {
		table->text = text->header.sh_addr;
		return true;
	}
	if (!start.size || !find_by_name(table, "main", &function))
		return false;

	const uint8_t *relative = memmem(start.bytes, start.size, "\x48\x8d\x3d", 3);
	const uint8_t *absolute = memmem(start.bytes, start.size, "\x48\xc7\xc7", 3);

	if (!relative && !absolute)
		return false;

	size_t operand = (relative ?: absolute) + 3 - start.bytes;

	table->text = (relative ? file->header.e_entry + operand + 4 : 0) +
		      (int32_t)span_u32(start, operand) - function.entry;
	return true;
}

static bool parse_and_place(struct elf_file *file, struct span bytes, struct go_table *table)
{
	if (go_table_parse(bytes, span_u64(bytes, HEADER_TEXT), table) &&
	    (table->text || place_text(file, table)))
		return true;
	*table = (struct go_table){};
	return false;
}

bool go_table_read(struct elf_file *file, struct go_table *table)
{
	const struct elf_section *own = elf_file_section(file, ".gopclntab")
						?: elf_file_section(file, ".data.rel.ro.gopclntab");

	*table = (struct go_table){};
	if (own)
		return parse_and_place(file, elf_file_read_section(file, own), table);
	if (!elf_file_section(file, ".go.buildinfo"))
		return false;

	/* A system linker merges the table of a position-independent program with other data. */
	struct span data = elf_file_read_named(file, ".data.rel.ro");

	for (; data.size; data = span_from(data, 8))
		if (go_table_parse(data, 0, table))
			return parse_and_place(file, data, table);
	return false;
}

#define CODE_SIZE 96

/* The bytes after the first occurrence of an instruction near a function's start. */
static struct span operand_of(struct elf_file *file, const struct go_table *table, const char *name,
			      const char *opcode)
{
	struct go_function function;

	if (!find_by_name(table, name, &function))
		return (struct span){};

	struct span code = elf_file_read_address(file, function.entry, CODE_SIZE);
	const uint8_t *found =
		code.size ? memmem(code.bytes, code.size, opcode, strlen(opcode)) : NULL;

	return found ? span_from(code, found - code.bytes + strlen(opcode)) : (struct span){};
}

bool go_layout_read(struct elf_file *file, const struct go_table *table, struct go_layout *layout)
{
	struct go_function function;

	if (!find_by_name(table, "crosscall2", &function) ||
	    !find_by_name(table, "runtime.asmcgocall", &function))
		return false;

	/* mov %fs:g,%rdi, or in a position-independent program mov $g,%rcx */
	struct span tls = operand_of(file, table, function.name, "\x64\x48\x8b\x3c\x25");
	/* cmp curg(%rbx),%rax */
	struct span curg = operand_of(file, table, "runtime.systemstack", "\x48\x3b\x83");
	/* mov bp(%rbx),%rbp */
	struct span bp = operand_of(file, table, "gogo", "\x48\x8b\x6b");

	if (!tls.size)
		tls = operand_of(file, table, function.name, "\x48\xc7\xc1");
	*layout = (struct go_layout){
		.tls_g = (int32_t)span_u32(tls, 0),
		.m_curg = (int32_t)span_u32(curg, 0),
		.g_sched_bp = GO_G_SCHED_SP + (uint8_t)span_u32(bp, 0),
		.frameless = go_function_frame_size(table, &function, function.entry + 8) == 0,
	};
	return layout->tls_g < 0 && layout->m_curg > 0 && bp.size;
}
