/* Assembles text and stacks from attachments. */
#include "probes/bpf/attachments.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <sys/user.h>

/* More than can be in progress on all CPUs means that the oldest's note was dropped. */
#define WAITING_MAX 1024
#define USER32_CS 0x23

void attachments_free(struct attachments *attachments)
{
	if (!attachments)
		return;
	for (int slot = 0; slot < TEXT_SLOT_COUNT; slot++)
		g_free(attachments->texts[slot]);
	if (attachments->pages)
		g_array_unref(attachments->pages);
	g_free(attachments);
}

GPtrArray *attachments_waiting_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)attachments_free);
}

struct attachments *attachments_take(GPtrArray *waiting, const struct note *note)
{
	for (size_t i = waiting->len; i--;) {
		const struct attachments *attachments = waiting->pdata[i];

		if (attachments->time == note->time && attachments->cpu == note->cpu)
			return g_ptr_array_steal_index(waiting, i);
		/* A hook does not run for a second, so these belong to a note that was dropped. */
		if (attachments->time + NS_PER_S < note->time)
			g_ptr_array_remove_index(waiting, i);
	}
	return NULL;
}

/* As /proc would show it. */
static char *path_assemble(const struct text_note *text)
{
	if (text->magic == PIPEFS_MAGIC || text->magic == SOCKFS_MAGIC)
		return g_strdup_printf("%s:[%llu]", text->magic == PIPEFS_MAGIC ? "pipe" : "socket",
				       text->inode);
	if (text->magic == ANON_INODE_FS_MAGIC)
		return g_strdup_printf("anon_inode:%.*s", (int)text->size, text->bytes);

	GString *path = g_string_new(NULL);

	for (size_t at = 0; at < text->size; at += strlen(text->bytes + at) + 1)
		g_string_prepend_c(g_string_prepend(path, text->bytes + at), '/');
	if (text->form == FORM_CUT_PATH)
		g_string_prepend(path, "...");
	if (!path->len)
		g_string_append_c(path, '/');
	if (text->deleted)
		g_string_append(path, " (deleted)");
	return g_string_free(path, false);
}

static void text_add(struct attachments *attachments, const struct text_note *text)
{
	char **kept = &attachments->texts[text->slot];

	g_free(*kept);
	if (text->form == FORM_BYTES) {
		*kept = g_memdup2(text->bytes, text->size);
		attachments->arguments_size = text->size;
	} else if (text->form == FORM_TERMINAL) {
		bool pseudo = g_str_has_prefix(text->bytes, "pts");

		*kept = g_strconcat(pseudo ? "/dev/pts/" : "/dev/", text->bytes + (pseudo ? 3 : 0),
				    NULL);
	} else {
		*kept = path_assemble(text);
	}
}

void attachments_add(GPtrArray *waiting, const struct note *note)
{
	struct attachments *attachments =
		attachments_take(waiting, note) ?: g_new0(struct attachments, 1);

	attachments->time = note->time;
	attachments->cpu = note->cpu;
	if (waiting->len >= WAITING_MAX)
		g_ptr_array_remove_index(waiting, 0);
	g_ptr_array_add(waiting, attachments);
	if (note->type == NOTE_TEXT) {
		text_add(attachments, (const struct text_note *)note);
	} else if (note->type == NOTE_REGISTERS) {
		attachments->has_registers = true;
		memcpy(attachments->registers, ((const struct registers_note *)note)->words,
		       sizeof(attachments->registers));
	} else if (note->type == NOTE_EXCERPT) {
		attachments->excerpts[attachments->excerpts[0].size > 0] =
			*(const struct excerpt_note *)note;
	} else if (note->type == NOTE_KERNEL_STACK) {
		memcpy(attachments->kernel, ((const struct kernel_stack_note *)note)->addresses,
		       sizeof(attachments->kernel));
	} else {
		if (!attachments->pages)
			attachments->pages =
				g_array_sized_new(false, false, sizeof(struct page_note), 4);
		g_array_append_vals(attachments->pages, note, 1);
	}
}

static bool pages_read(void *context, uint64_t address, void *buffer, size_t size)
{
	const GArray *pages = context;

	for (size_t i = 0; pages && i < pages->len && size; i++) {
		const struct page_note *page = &g_array_index(pages, struct page_note, i);
		uint64_t offset = address - page->address;

		if (offset >= PAGE_BYTES)
			continue;

		size_t part = MIN(size, PAGE_BYTES - offset);

		memcpy(buffer, page->bytes + offset, part);
		buffer = (char *)buffer + part;
		address += part;
		size -= part;
	}
	return !size;
}

const struct stack *attachments_unwind(const struct attachments *attachments, struct spaces *spaces,
				       pid_t pid)
{
	if (!attachments || !attachments->has_registers)
		return NULL;

	struct unwind_input input = { .read = pages_read, .read_context = attachments->pages };
	struct user_regs_struct user = { 0 };

	memcpy(&user, attachments->registers, sizeof(attachments->registers));
	registers_from_user(&input.registers, &user);
	input.compat = (uint16_t)user.cs == USER32_CS;
	return spaces_stack(spaces, pid, &input);
}
