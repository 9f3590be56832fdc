/* Reads a core's program headers and notes, as the kernel's binfmt_elf.c and gdb write them. */
#include "probes/imports/core_file.h"

#include <errno.h>

#define RANGES_MAX (1 << 20)
#define ARGUMENTS_MAX 4096
#define ARGUMENTS_SIZE_MAX (1 << 20)
#define VECTOR_SIZE_MAX 4096

bool core_file_detect(const void *bytes, size_t size)
{
	Elf32_Ehdr header;

	return span_copy((struct span){ bytes, size }, 0, &header, sizeof(header)) &&
	       !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_type == ET_CORE;
}

static int range_compare(gconstpointer left, gconstpointer right)
{
	const struct core_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static int range_locate(const void *key, const void *element)
{
	const uint64_t *address = key;
	const struct core_range *range = element;

	return *address < range->start ? -1 : *address >= range->end;
}

const struct core_range *core_range_find(const GArray *ranges, uint64_t address)
{
	return ranges->len ? bsearch(&address, ranges->data, ranges->len, sizeof(struct core_range),
				     range_locate)
			   : NULL;
}

struct span core_file_memory(const struct core_file *core, uint64_t address)
{
	const struct core_range *segment = core_range_find(core->segments, address);

	return segment ? span_from(segment->dumped, address - segment->start) : (struct span){};
}

uint64_t core_file_auxiliary(const struct core_file *core, uint64_t type)
{
	for (size_t at = 0; at < core->auxiliary_vector.size; at += 16)
		if (span_u64(core->auxiliary_vector, at) == type)
			return span_u64(core->auxiliary_vector, at + 8);
	return 0;
}

/* A count, a page size, (start, end, page) for each mapping, and then their paths. */
static void read_mappings(struct core_file *core, struct span note)
{
	uint64_t count = span_u64(note, 0), page_size = span_u64(note, 8);
	struct span paths =
		count <= RANGES_MAX ? span_from(note, 16 + 24 * count) : (struct span){};
	const char *path;

	for (size_t at = 16; count-- && (path = span_string(paths, 0)); at += 24) {
		struct core_range mapping = { span_u64(note, at), span_u64(note, at + 8),
					      .path = path,
					      .file_offset = span_u64(note, at + 16) * page_size };

		g_array_append_val(core->mappings, mapping);
		paths = span_from(paths, strlen(mapping.path) + 1);
	}
}

static void read_thread(struct core_file *core, struct span note)
{
	struct elf_prstatus thread = {};

	core->more_threads = core->threads->len == CORE_THREADS_MAX;
	/* Other processors share the part before the registers. */
	if (!core->more_threads &&
	    span_copy(note, 0, &thread,
		      core->x86 ? sizeof(thread) : offsetof(struct elf_prstatus, pr_reg)))
		g_array_append_val(core->threads, thread);
}

static void read_notes(struct core_file *core, struct span notes)
{
	for (struct elf_note note; elf_note_next(&notes, &note);) {
		core->from_debugger |= !g_strcmp0(note.owner, "GDB");
		if (g_strcmp0(note.owner, "CORE"))
			continue;
		if (note.type == NT_PRSTATUS)
			read_thread(core, note.contents);
		else if (note.type == NT_PRPSINFO)
			span_copy(note.contents, 0, &core->process, sizeof(core->process));
		else if (note.type == NT_SIGINFO && !core->signal.si_signo)
			span_copy(note.contents, 0, &core->signal, sizeof(core->signal));
		else if (note.type == NT_AUXV && note.contents.size <= VECTOR_SIZE_MAX)
			core->auxiliary_vector = note.contents;
		else if (note.type == NT_FILE && !core->mappings->len)
			read_mappings(core, note.contents);
	}
}

static void read_segment(struct core_file *core, struct span bytes, const Elf64_Phdr *header,
			 struct span *notes)
{
	struct span contents = span_from(bytes, header->p_offset);
	struct core_range segment = { header->p_vaddr, header->p_vaddr + header->p_memsz,
				      header->p_flags };

	contents.size = MIN(contents.size, header->p_filesz);
	if (header->p_filesz)
		core->full_size = MAX(core->full_size, header->p_offset + header->p_filesz);
	segment.dumped = (struct span){ contents.bytes, MIN(contents.size, header->p_memsz) };
	if (header->p_type == PT_NOTE && !notes->size)
		*notes = contents;
	if (header->p_type == PT_LOAD)
		g_array_append_val(core->segments, segment);
}

bool core_file_parse(const char *path, struct span bytes, struct core_file *core, GError **error)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	struct span notes = {};

	*core = (struct core_file){
		.threads = g_array_new(false, false, sizeof(struct elf_prstatus)),
		.segments = g_array_new(false, false, sizeof(struct core_range)),
		.mappings = g_array_new(false, false, sizeof(struct core_range)),
	};
	if (!span_copy(bytes, 0, &header, sizeof(header)) || header.e_ident[EI_CLASS] != ELFCLASS64)
		return fail(error, EINVAL, "%s is not the core of a 64-bit process; try gdb", path);
	core->x86 = header.e_machine == EM_X86_64;

	/* With too many segments for the header's field, the count is in a section header. */
	uint64_t count = header.e_phnum;

	if (count == PN_XNUM)
		count = span_u32(bytes, header.e_shoff + offsetof(Elf64_Shdr, sh_info)) ?: count;
	if (count > RANGES_MAX)
		return fail(error, EFBIG, "%s has more than %d segments, which is the limit", path,
			    RANGES_MAX);
	for (size_t i = 0; i < count && span_copy(bytes, header.e_phoff + i * sizeof(segment),
						  &segment, sizeof(segment));
	     i++)
		read_segment(core, bytes, &segment, &notes);
	read_notes(core, notes);
	g_array_sort(core->segments, range_compare);
	g_array_sort(core->mappings, range_compare);
	if (!core->threads->len)
		return fail(
			error, EINVAL,
			"%s is a core file, but ends before its first thread; raise `ulimit -c` "
			"and check for a full disk",
			path);
	return true;
}

void core_file_clear(struct core_file *core)
{
	g_array_unref(core->threads);
	g_array_unref(core->segments);
	g_array_unref(core->mappings);
}

/* The first stack holds: argc, argv, NULL, the environment, NULL, and the auxiliary vector. */
static struct span find_argument_list(const struct core_file *core)
{
	struct span vector = core->auxiliary_vector;
	const struct core_range *top =
		core_range_find(core->segments, core_file_auxiliary(core, AT_RANDOM));
	struct span stack = top ? top->dumped : (struct span){};
	const uint8_t *found = stack.size && vector.size
				       ? memmem(stack.bytes, stack.size, vector.bytes, vector.size)
				       : NULL;

	if (!found)
		return (struct span){};

	uint64_t at = found - stack.bytes - 16;

	while (span_u64(stack, at))
		at -= 8;
	/* Removing a variable leaves more NULLs. */
	while (at < stack.size && !span_u64(stack, at))
		at -= 8;
	for (size_t count = 1; count <= ARGUMENTS_MAX && span_u64(stack, at); count++, at -= 8)
		if (span_u64(stack, at - 8) == count)
			return (struct span){ stack.bytes + at, 8 * count };
	return (struct span){};
}

char **core_file_arguments(const struct core_file *core)
{
	struct span list = find_argument_list(core);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	size_t at = 0, size = 0;

	for (; at < list.size && size < ARGUMENTS_SIZE_MAX; at += 8) {
		const char *word = span_string(core_file_memory(core, span_u64(list, at)), 0);

		if (!word)
			break;
		g_strv_builder_add(words, word);
		size += strlen(word);
	}
	if (at)
		return g_strv_builder_end(words);

	/* The note has only the first 80 bytes, with spaces between the words. */
	g_autofree char *line = g_strndup(core->process.pr_psargs, ELF_PRARGSZ);

	return *g_strstrip(line) ? g_strsplit(line, " ", -1) : NULL;
}
