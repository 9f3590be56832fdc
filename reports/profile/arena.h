/* Memory for millions of small things that are walked in order and freed together. */
#pragma once

#include "core/base.h"

/* All zero: empty. */
struct arena {
	GSList *blocks;
	char *next;
	size_t room;
};

/* Not cleared, and aligned for a pointer. */
void *arena_take(struct arena *arena, size_t size);

void arena_clear(struct arena *arena);
