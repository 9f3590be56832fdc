/* Notes about the births, programs and ends of processes. */
#include "probes/bpf/translate.h"
#include "probes/proc/proc.h"

void fork_translate(struct translator *translator, const struct note *note,
		    const struct attachments *attachments)
{
	const struct fork_note *raw = (const struct fork_note *)note;
	struct event event = note_event(EVENT_FORK, note);

	event.fork = (struct fork_event){
		.child = raw->child,
		.thread = raw->thread,
		.inner_pid = raw->inner_pid == raw->child ? 0 : raw->inner_pid,
		.start_time = start_time_of(raw->start_ns),
		.blocked = raw->blocked,
		.handlers_cleared = raw->handlers_cleared,
	};
	if (!raw->thread)
		translator_follow(translator, raw->child);
	event_emit(translator->sink, &event);
}

/* Events that introduce a program need an identity, even if its note was lost. */
static const struct identity *program_identity(struct translator *translator,
					       const struct program_note *raw)
{
	struct identity draft = IDENTITY_UNKNOWN;

	draft.pid = raw->note.pid;
	return identity_ref(identities_find(translator->identities, raw->identity))
		       ?: identity_new(&draft);
}

void join_translate(struct translator *translator, const struct note *note,
		    const struct attachments *attachments)
{
	const struct program_note *raw = (const struct program_note *)note;
	struct event event = note_event(EVENT_PROCESS, note);

	event.snapshot = true;
	event.process.identity = program_identity(translator, raw);
	event.process.ignored = raw->ignored;
	translator_follow(translator, note->pid);
	if (translator->feed)
		spaces_load(translator->spaces, note->pid);
	event_emit(translator->sink, &event);
	identity_unref(event.process.identity);
}

void exec_translate(struct translator *translator, const struct note *note,
		    const struct attachments *attachments)
{
	const struct program_note *raw = (const struct program_note *)note;
	struct event event = note_event(EVENT_EXEC, note);

	event.via = VIA_EXEC;
	event.exec = (struct exec_event){ program_identity(translator, raw),
					  raw->old_tid,
					  raw->blocked,
					  raw->pending,
					  raw->ignored,
					  raw->privilege_withheld };
	translator->last_handler.pid = 0;
	event_emit(translator->sink, &event);
	identity_unref(event.exec.identity);
}

/* The thread that calls exit is not always the last to go. */
void exit_call_translate(struct translator *translator, const struct note *note,
			 const struct attachments *attachments)
{
	if (((const struct exit_note *)note)->memory_gone && !translator->exit_stacks_missed) {
		struct event event = event_blank(EVENT_BLIND_SPOT, FROM_BPF, note->time, 0, 0);

		event.blind_spot.text =
			"the callers of exit are not recorded: before Linux 6.16 the "
			"stack is gone when BPF sees an exit";
		event.blind_spot.remedy = "--backend ptrace";
		event_emit(translator->sink, &event);
		translator->exit_stacks_missed = true;
	}
	if (g_hash_table_contains(translator->living, GINT_TO_POINTER(note->pid)))
		g_hash_table_insert(translator->living, GINT_TO_POINTER(note->pid),
				    (void *)note_stack(translator, note, attachments));
}

static void thread_emit(struct translator *translator, const struct note *note,
			enum thread_state state)
{
	const struct exit_note *raw = (const struct exit_note *)note;
	struct event event = note_event(EVENT_THREAD, note);

	event.thread = (struct thread_event){ .state = state,
					      .blocked = raw->blocked,
					      .pending = raw->pending };
	event_emit(translator->sink, &event);
}

void thread_translate(struct translator *translator, const struct note *note,
		      const struct attachments *attachments)
{
	thread_emit(translator, note, THREAD_ENDED);
}

void exit_translate(struct translator *translator, const struct note *note,
		    const struct attachments *attachments)
{
	const struct exit_note *raw = (const struct exit_note *)note;
	struct event event = exit_event_of(FROM_BPF, note->time, note->pid, raw->wait_status);

	if (raw->blocked & raw->pending)
		thread_emit(translator, note, THREAD_RUNNING);
	event.stack = g_hash_table_lookup(translator->living, GINT_TO_POINTER(note->pid));
	event_emit(translator->sink, &event);
	/* Otherwise its fork would bring its address space back to life. */
	mappings_advance(translator, note->time);
	translator_forget(translator, note->pid);
}

void file_translate(struct translator *translator, const struct note *note,
		    const struct attachments *attachments)
{
	const struct file_note *raw = (const struct file_note *)note;
	struct event event = note_event(EVENT_FILE, note);

	event.file = (struct file_event){ raw->fd, attached_object(attachments), raw->writable,
					  raw->size };
	event_emit(translator->sink, &event);
}
