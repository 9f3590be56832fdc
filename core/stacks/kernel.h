/* The running kernel's names, for addresses sampled now or in an earlier boot of the same build. */
#pragma once

#include "core/base.h"

struct kernel {
	bool (*name_quickly)(uint64_t address, const char **function); /* or NULL */
	bool running;   /* the sampled kernel is the build that runs now */
	uint64_t shift; /* from its addresses to this boot's */
	struct symbols *symbols;
	GStringChunk *names;
	uint64_t text_end;
};

/* Sets `running` and `shift` from a recorded build id (or NULL) and address of _text (or 0). */
void kernel_identify(struct kernel *kernel, const char *build_id, uint64_t text);

/* Interned, or NULL. */
const char *kernel_function(struct kernel *kernel, uint64_t address);

void kernel_clear(struct kernel *kernel);
