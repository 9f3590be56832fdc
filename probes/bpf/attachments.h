/* Collects the attachments that go ahead of a note, until the note comes. */
#pragma once

#include "core/stacks/spaces.h"
#include "probes/bpf/notes.h"

struct attachments {
	uint64_t time;
	uint16_t cpu;
	char *texts[TEXT_SLOT_COUNT];
	size_t arguments_size;
	bool has_registers;
	uint64_t registers[REGISTER_WORDS];
	GArray *pages; /* of struct page_note */
	uint64_t kernel[KERNEL_FRAMES];
	struct excerpt_note excerpts[2];
};

/* Of struct attachments *. */
GPtrArray *attachments_waiting_new(void);

void attachments_add(GPtrArray *waiting, const struct note *note);

/* Hands over those of `note`, or NULL. */
struct attachments *attachments_take(GPtrArray *waiting, const struct note *note);
void attachments_free(struct attachments *attachments);

/* A new reference, or NULL if no stack is attached. */
const struct stack *attachments_unwind(const struct attachments *attachments, struct spaces *spaces,
				       pid_t pid);
