/* Hands out the blocks of an arena piece by piece. */
#include "reports/profile/arena.h"

#define BLOCK_BYTES (256U << 10)

void *arena_take(struct arena *arena, size_t size)
{
	size = (size + sizeof(void *) - 1) & -sizeof(void *);
	if (size > arena->room) {
		arena->room = MAX(size, BLOCK_BYTES);
		arena->next = g_malloc(arena->room);
		arena->blocks = g_slist_prepend(arena->blocks, arena->next);
	}
	arena->room -= size;
	arena->next += size;
	return arena->next - size;
}

void arena_clear(struct arena *arena)
{
	g_slist_free_full(arena->blocks, g_free);
	*arena = (struct arena){ 0 };
}
