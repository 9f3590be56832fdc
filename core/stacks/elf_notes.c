/* ELF notes, and the build ids in them. */
#include "core/stacks/elf_file.h"

bool elf_note_next(struct span *notes, struct elf_note *note)
{
	Elf64_Nhdr header;

	if (!span_copy(*notes, 0, &header, sizeof(header)))
		return false;

	uint64_t start = sizeof(header) + ((header.n_namesz + 3ULL) & ~3ULL);

	if (start + header.n_descsz > notes->size)
		return false;
	*note = (struct elf_note){
		.type = header.n_type,
		.owner = span_string(
			(struct span){ notes->bytes + sizeof(header), header.n_namesz }, 0),
		.contents = { notes->bytes + start, header.n_descsz },
	};
	*notes = span_from(*notes, start + ((header.n_descsz + 3ULL) & ~3ULL));
	return true;
}

char *build_id_text(const uint8_t *bytes, size_t size)
{
	if (!bytes || !size)
		return NULL;
	size = MIN(size, BUILD_ID_SIZE_MAX);

	char *text = g_malloc0(2 * size + 1);

	for (size_t i = 0; i < size; i++) {
		text[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
		text[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
	}
	return text;
}

bool build_id_equal(const char *left, const char *right)
{
	if (!left || !right)
		return false;
	for (; *left && *left == *right; left++)
		right++;
	return !left[strspn(left, "0")] && !right[strspn(right, "0")];
}

char *build_id_from_notes(struct span notes)
{
	for (struct elf_note note; elf_note_next(&notes, &note);)
		if (note.type == NT_GNU_BUILD_ID && !g_strcmp0(note.owner, ELF_NOTE_GNU))
			return build_id_text(note.contents.bytes, note.contents.size);
	return NULL;
}
