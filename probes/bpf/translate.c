/* Hands each note to its translator, and keeps the address spaces in step with the notes. */
#include "probes/bpf/translate.h"

#include <linux/audit.h>

void translator_init(struct translator *translator, struct event_sink sink,
		     const char *const *search_dirs, volatile __u64 *stamp_epoch)
{
	*translator = (struct translator){
		.sink = sink,
		.spaces = spaces_new(
			&(struct spaces_options){ .live = true, .search_dirs = search_dirs }),
		.identities = identities_new(stamp_epoch),
		.waiting = attachments_waiting_new(),
		.living = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)stack_unref),
		.awaited = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
}

void translator_clear(struct translator *translator)
{
	if (!translator->spaces)
		return;
	mapping_feed_close(translator->feed);
	spaces_free(translator->spaces);
	identities_free(translator->identities);
	g_ptr_array_unref(translator->waiting);
	g_hash_table_unref(translator->living);
	g_hash_table_unref(translator->awaited);
	g_free(translator->memory_cgroup);
}

void translator_follow(struct translator *translator, pid_t pid)
{
	g_hash_table_insert(translator->living, GINT_TO_POINTER(pid), NULL);
}

void translator_forget(struct translator *translator, pid_t pid)
{
	g_hash_table_remove(translator->living, GINT_TO_POINTER(pid));
	g_hash_table_remove(translator->awaited, GINT_TO_POINTER(pid));
	spaces_exit(translator->spaces, pid);
	translator->last_handler.pid = 0;
}

void mappings_advance(struct translator *translator, uint64_t time)
{
	if (!translator->feed || time <= translator->fed_until)
		return;

	struct event event = event_blank(EVENT_LOSS, FROM_BPF, time, 0, 0);
	GHashTableIter processes;
	void *pid;

	event.loss =
		(struct loss_event){ LOST_MAPPINGS, mapping_feed_advance(translator->feed, time),
				     translator->fed_until, "the reader fell behind" };
	translator->fed_until = time;
	if (!event.loss.count)
		return;
	event_emit(translator->sink, &event);
	g_hash_table_iter_init(&processes, translator->living);
	while (g_hash_table_iter_next(&processes, &pid, NULL))
		spaces_load(translator->spaces, GPOINTER_TO_INT(pid));
}

struct event note_event(enum event_type type, const struct note *note)
{
	return event_blank(type, FROM_BPF, note->time, note->pid, note->tid);
}

const char *attached_object(const struct attachments *attachments)
{
	return attachments ? attachments->texts[TEXT_OBJECT] : NULL;
}

uint32_t note_arch(const struct note *note)
{
	return note->compat ? AUDIT_ARCH_I386 : AUDIT_ARCH_X86_64;
}

const struct frame *handler_frame(struct translator *translator, const struct note *note,
				  uint64_t address)
{
	if (note->type == NOTE_DELIVERY && translator->last_handler.pid == note->pid &&
	    translator->last_handler.address == address)
		return translator->last_handler.frame;
	mappings_advance(translator, note->time);
	translator->last_handler.pid = note->pid;
	translator->last_handler.address = address;
	translator->last_handler.frame = spaces_frame(translator->spaces, note->pid, address);
	return translator->last_handler.frame;
}

const struct stack *note_stack(struct translator *translator, const struct note *note,
			       const struct attachments *attachments)
{
	if (!attachments || !attachments->has_registers)
		return NULL;
	mappings_advance(translator, note->time);
	if (!spaces_has(translator->spaces, note->actor))
		return NULL;
	return attachments_unwind(attachments, translator->spaces, note->actor);
}

void event_finish(struct translator *translator, struct event *event, const struct note *note,
		  const struct attachments *attachments)
{
	event->stack = note_stack(translator, note, attachments);
	event_emit(translator->sink, event);
	stack_unref(event->stack);
}

static void identity_translate(struct translator *translator, const struct note *note,
			       const struct attachments *attachments)
{
	identities_add(translator->identities, (const struct identity_note *)note, attachments);
}

void note_translate(struct translator *translator, const struct note *note)
{
	static note_translator *const translators[NOTE_TYPE_COUNT] = {
		[NOTE_IDENTITY] = identity_translate, [NOTE_SIGNAL] = signal_translate,
		[NOTE_DELIVERY] = delivery_translate, [NOTE_CALL] = call_translate,
		[NOTE_FORK] = fork_translate,         [NOTE_JOIN] = join_translate,
		[NOTE_EXEC] = exec_translate,         [NOTE_EXIT_CALL] = exit_call_translate,
		[NOTE_THREAD] = thread_translate,     [NOTE_EXIT] = exit_translate,
		[NOTE_STATE] = state_translate,       [NOTE_CREDENTIALS] = credentials_translate,
		[NOTE_REGION] = region_translate,     [NOTE_FILE] = file_translate,
		[NOTE_MEMORY] = memory_translate,
	};

	if (!translators[note->type]) {
		attachments_add(translator->waiting, note);
		return;
	}

	struct attachments *attachments = attachments_take(translator->waiting, note);

	translators[note->type](translator, note, attachments);
	attachments_free(attachments);
}
