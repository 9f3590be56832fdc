/* Turns the kernel's notes into events. */
#pragma once

#include "core/event.h"
#include "probes/bpf/identities.h"
#include "probes/perf/mappings.h"

struct translator {
	struct event_sink sink;
	struct spaces *spaces;
	struct mapping_feed *feed; /* NULL: no address spaces are kept, so events have no stacks */
	uint64_t fed_until;
	struct identities *identities;
	GPtrArray *waiting;
	GHashTable *living; /* by pid: the stack of its call to exit, or NULL */
	bool exit_stacks_missed;
	GHashTable
		*awaited; /* by pid, then by number: signals of sources, queued and not yet taken */
	/* The details for the next SIGKILL, should it be the OOM killer's. */
	struct memory_note memory;
	char *memory_cgroup;
	/* A storm repeats one handler. */
	struct {
		pid_t pid;
		uint64_t address;
		const struct frame *frame;
	} last_handler;
};

void translator_init(struct translator *translator, struct event_sink sink,
		     const char *const *search_dirs, volatile __u64 *stamp_epoch);
void translator_clear(struct translator *translator);

void note_translate(struct translator *translator, const struct note *note);

/* Brings the address spaces up to `time`. */
void mappings_advance(struct translator *translator, uint64_t time);

/* Notes that `pid` is watched from now on, or is gone. */
void translator_follow(struct translator *translator, pid_t pid);
void translator_forget(struct translator *translator, pid_t pid);

/* What the files of the translator share. */

struct event note_event(enum event_type type, const struct note *note);
const char *attached_object(const struct attachments *attachments);
uint32_t note_arch(const struct note *note);
const struct frame *handler_frame(struct translator *translator, const struct note *note,
				  uint64_t address);

/* A new reference, or NULL. */
const struct stack *note_stack(struct translator *translator, const struct note *note,
			       const struct attachments *attachments);

/* Emits the event with the attached stack, if there is one. */
void event_finish(struct translator *translator, struct event *event, const struct note *note,
		  const struct attachments *attachments);

typedef void note_translator(struct translator *translator, const struct note *note,
			     const struct attachments *attachments);

note_translator signal_translate, delivery_translate, region_translate, memory_translate;
note_translator call_translate, state_translate, credentials_translate;
note_translator fork_translate, join_translate, exec_translate, exit_call_translate,
	thread_translate, exit_translate, file_translate;
