/* The private copy of an ELF file, which libelf and libdw see as a file in memory. */
#include "core/stacks/elf_file.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096
#define NOTES_SIZE_MAX 65536
#define SEGMENTS_MAX 256

/* A part of the room is kept for the tables of ordinary binaries. */
#define SMALL_SIZE (1 << 20)
#define SMALL_ROOM (256 << 20)

/* What a byte of each may come to, with all that is built from it. */
#define MEMORY_PER_TABLE_BYTE 2
#define MEMORY_PER_DWARF_BYTE 32

static atomic_size_t all_reserved, all_dwarf;

bool elf_file_reserve(struct elf_file *file, size_t size)
{
	if (all_reserved + size + (size > SMALL_SIZE ? SMALL_ROOM : 0) > ELF_TABLES_SIZE_MAX)
		return false;
	all_reserved += size;
	file->reserved += size;
	return true;
}

size_t elf_files_memory(void)
{
	return MEMORY_PER_TABLE_BYTE * all_reserved + MEMORY_PER_DWARF_BYTE * all_dwarf;
}

static bool page_is_loaded(const struct elf_file *file, size_t page)
{
	return file->loaded[page / 8] & (1 << page % 8);
}

static bool load_pages(struct elf_file *file, size_t first, size_t end, bool table)
{
	size_t at = first * PAGE, stop = MIN(end * PAGE, file->size);

	if (file->fd < 0 || (table && !elf_file_reserve(file, stop - at)))
		return false;
	all_dwarf += table ? 0 : stop - at;
	/* One call is cheaper than a fault for each page. */
	if (end - first > 4)
		madvise(file->copy + at, stop - at, MADV_POPULATE_WRITE);
	while (at < stop) {
		ssize_t got = pread(file->fd, file->copy + at, stop - at, at);

		if (got <= 0)
			return false;
		at += got;
	}
	for (size_t page = first; page < end; page++)
		file->loaded[page / 8] |= 1 << page % 8;
	return true;
}

static struct span load(struct elf_file *file, uint64_t offset, uint64_t size, bool table)
{
	if (!size || offset > file->size || size > file->size - offset)
		return (struct span){};

	size_t end = (offset + size + PAGE - 1) / PAGE;

	for (size_t page = offset / PAGE; page < end; page++) {
		size_t first = page;

		while (page < end && !page_is_loaded(file, page))
			page++;
		if (page > first && !load_pages(file, first, page, table))
			return (struct span){};
	}
	return (struct span){ file->copy + offset, size };
}

struct span elf_file_read(struct elf_file *file, uint64_t offset, uint64_t size)
{
	return size <= ELF_TABLE_SIZE_MAX ? load(file, offset, size, true) : (struct span){};
}

struct span elf_file_read_section(struct elf_file *file, const struct elf_section *section)
{
	if (!section || section->header.sh_type == SHT_NOBITS)
		return (struct span){};
	return elf_file_read(file, section->header.sh_offset, section->header.sh_size);
}

struct span elf_file_read_named(struct elf_file *file, const char *name)
{
	return elf_file_read_section(file, elf_file_section(file, name));
}

struct span elf_file_read_address(struct elf_file *file, uint64_t address, uint64_t size)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const GElf_Phdr *segment = &file->segments[i];
		uint64_t inside = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && inside < segment->p_filesz)
			return elf_file_read(file, segment->p_offset + inside,
					     MIN(size, segment->p_filesz - inside));
	}
	return (struct span){};
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	for (size_t i = 0; i < file->section_count; i++)
		if (file->sections[i].header.sh_type != SHT_NOBITS &&
		    g_str_equal(file->sections[i].name, name))
			return &file->sections[i];
	return NULL;
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
	for (size_t i = 0; i < file->segment_count; i++)
		if (file->segments[i].p_type == type)
			return &file->segments[i];
	return NULL;
}

/*
 * libelf allocates by the counts in the header, so they are checked first. Section headers are
 * optional in a program that runs: bad or unbounded ones are struck from our copy.
 */
#define LOAD_TABLES(file, bits)                                                                   \
	({                                                                                        \
		Elf##bits##_Ehdr *header = (void *)(file)->copy;                                  \
                                                                                                  \
		if (header->e_shoff % 4 || header->e_shstrndx >= header->e_shnum ||               \
		    header->e_shstrndx == SHN_XINDEX ||                                           \
		    !elf_file_read(file, header->e_shoff,                                         \
				   header->e_shnum * sizeof(Elf##bits##_Shdr))                    \
			     .size)                                                               \
			header->e_shoff = header->e_shnum = header->e_shstrndx = 0;               \
		elf_file_read(file, header->e_phoff, header->e_phnum * sizeof(Elf##bits##_Phdr)); \
		(header->e_machine == EM_X86_64 || header->e_machine == EM_386) &&                \
			header->e_phnum <= SEGMENTS_MAX;                                          \
	})

static void list_segments(struct elf_file *file)
{
	file->segments = g_new0(GElf_Phdr, file->header.e_phnum);
	while (file->segment_count < file->header.e_phnum &&
	       gelf_getphdr(file->elf, file->segment_count, &file->segments[file->segment_count]))
		file->segment_count++;
}

static void list_sections(struct elf_file *file)
{
	file->section_count = file->header.e_shnum;
	file->sections = g_new0(struct elf_section, file->section_count);
	if (!file->section_count)
		return;
	for (size_t i = 0; i < file->section_count; i++)
		gelf_getshdr(elf_getscn(file->elf, i), &file->sections[i].header);

	struct span names = elf_file_read_section(file, &file->sections[file->header.e_shstrndx]);

	for (size_t i = 0; i < file->section_count; i++)
		file->sections[i].name = span_string(names, file->sections[i].header.sh_name) ?: "";
}

static char *find_build_id(struct elf_file *file)
{
	struct span notes = elf_file_read_named(file, ".note.gnu.build-id");
	char *id = build_id_from_notes(notes);

	for (size_t i = 0; !id && i < file->segment_count; i++) {
		const GElf_Phdr *segment = &file->segments[i];

		if (segment->p_type == PT_NOTE && segment->p_filesz <= NOTES_SIZE_MAX)
			id = build_id_from_notes(
				elf_file_read(file, segment->p_offset, segment->p_filesz));
	}
	return id;
}

static bool parse(struct elf_file *file)
{
	const uint8_t *magic = elf_file_read(file, 0, sizeof(Elf64_Ehdr)).bytes;

	if (!magic || memcmp(magic, ELFMAG, SELFMAG) != 0 || magic[EI_DATA] != ELFDATA2LSB)
		return false;
	if (!(magic[EI_CLASS] == ELFCLASS64 ? LOAD_TABLES(file, 64) : LOAD_TABLES(file, 32)))
		return false;

	elf_version(EV_CURRENT);
	file->elf = elf_memory((char *)file->copy, file->size);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header) ||
	    file->header.e_type == ET_CORE || file->header.e_phnum > SEGMENTS_MAX)
		return false;
	list_segments(file);
	list_sections(file);
	file->build_id = find_build_id(file);
	return true;
}

static struct elf_file *create(int fd, const void *bytes, size_t size)
{
	g_autoptr(elf_file) file = g_new0(struct elf_file, 1);

	file->fd = fd;
	if (size > ELF_FILE_SIZE_MAX || (bytes && !elf_file_reserve(file, size)))
		return NULL;

	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (copy == MAP_FAILED)
		return NULL;
	/* Most of it is never touched, and a huge page would fill in 2 MiB for each piece. */
	madvise(copy, size, MADV_NOHUGEPAGE);
	file->copy = copy;
	file->size = size;
	file->loaded = g_malloc0(size / PAGE / 8 + 1);
	if (bytes) {
		memcpy(copy, bytes, size);
		memset(file->loaded, 0xff, size / PAGE / 8 + 1);
	}
	return parse(file) ? g_steal_pointer(&file) : NULL;
}

struct elf_file *elf_file_from_descriptor(int fd, size_t size)
{
	return fd < 0 ? NULL : create(fd, NULL, size);
}

struct elf_file *elf_file_from_memory(const void *bytes, size_t size)
{
	return create(-1, bytes, size);
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	all_reserved -= file->reserved;
	elf_end(file->elf);
	if (file->copy)
		munmap(file->copy, file->size);
	descriptor_close(&file->fd);
	g_free(file->segments);
	g_free(file->sections);
	g_free(file->build_id);
	g_free(file->loaded);
	g_free(file);
}

static bool load_debug_section(struct elf_file *file, size_t index, uint64_t *room)
{
	const GElf_Shdr *header = &file->sections[index].header;
	GElf_Chdr inflated = { .ch_size = header->sh_size };

	if (header->sh_size > *room || !load(file, header->sh_offset, header->sh_size, false).size)
		return false;
	if ((header->sh_flags & SHF_COMPRESSED) &&
	    !gelf_getchdr(elf_getscn(file->elf, index), &inflated))
		return false;
	if (inflated.ch_size > *room)
		return false;
	*room -= inflated.ch_size;
	return true;
}

/*
 * libdw decompresses every debug section that it sees, however large, and opens whatever
 * .gnu_debugaltlink names. So the sections that it should not see are marked as having no contents.
 */
Dwarf *elf_file_dwarf(struct elf_file *file)
{
	uint64_t room = ELF_DWARF_SIZE_MAX;

	for (size_t i = 1; i < file->section_count; i++) {
		const char *name = file->sections[i].name;
		GElf_Shdr hidden = file->sections[i].header;

		if (!strstr(name, "debug") ||
		    (g_str_has_prefix(name, ".debug_") && load_debug_section(file, i, &room)))
			continue;
		hidden.sh_type = SHT_NOBITS;
		gelf_update_shdr(elf_getscn(file->elf, i), &hidden);
	}
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}
