/* A table from raw stacks to named ones, emptied whenever its arena is full. */
#include "probes/perf/stack_cache.h"

#define ARENA_SIZE (2UL << 20)
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL

struct stack_cache {
	struct spaces *spaces;
	GHashTable *stacks;
	char *arena; /* of the keys */
	size_t used;
};

static guint raw_stack_hash(gconstpointer key)
{
	const struct raw_stack *raw = key;
	uint64_t hash = 0;

	for (uint32_t at = 0; at < raw->depth; at++)
		hash = (hash << 7 | hash >> 57) + raw->frames[at].offset * HASH_MULTIPLIER;
	return hash ^ hash >> 32;
}

static gboolean raw_stack_equal(gconstpointer left, gconstpointer right)
{
	const struct raw_stack *a = left, *b = right;

	return a->depth == b->depth && !memcmp(a, b, raw_stack_size(a));
}

struct stack_cache *stack_cache_new(struct spaces *spaces)
{
	struct stack_cache *cache = g_new0(struct stack_cache, 1);

	cache->spaces = spaces;
	cache->stacks = g_hash_table_new_full(raw_stack_hash, raw_stack_equal, NULL,
					      (GDestroyNotify)stack_unref);
	cache->arena = g_malloc(ARENA_SIZE);
	return cache;
}

void stack_cache_free(struct stack_cache *cache)
{
	g_hash_table_unref(cache->stacks);
	g_free(cache->arena);
	g_free(cache);
}

const struct stack *stack_cache_name(struct stack_cache *cache, const struct raw_stack *raw)
{
	const struct stack *stack = g_hash_table_lookup(cache->stacks, raw);
	size_t size = raw_stack_size(raw);

	if (stack)
		return stack;
	if (cache->used + size > ARENA_SIZE) {
		g_hash_table_remove_all(cache->stacks);
		cache->used = 0;
	}
	stack = raw_stack_name(cache->spaces, raw->frames, raw->depth, raw->end);
	g_hash_table_insert(cache->stacks, memcpy(cache->arena + cache->used, raw, size),
			    (void *)stack);
	cache->used += size;
	return stack;
}
