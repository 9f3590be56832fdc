/* A map from 64-bit keys to numbers, for paths too hot for GHashTable's indirect calls. */
#pragma once

#include "core/base.h"

struct number_slot {
	uint64_t key;
	uint64_t value; /* 0: free */
};

/* Starts zeroed. */
struct number_map {
	struct number_slot *slots;
	size_t mask;
	size_t count;
};

void number_map_grow(struct number_map *map);
void number_map_clear(struct number_map *map);

static inline size_t number_map_home(const struct number_map *map, uint64_t key)
{
	return (key * 0x9e3779b97f4a7c15ULL) >> 36 & map->mask;
}

/* For a key that will be looked up soon. */
static inline void number_map_prefetch(const struct number_map *map, uint64_t key)
{
	if (map->slots)
		__builtin_prefetch(&map->slots[number_map_home(map, key)]);
}

static inline struct number_slot *number_map_probe(const struct number_map *map, uint64_t key)
{
	size_t at = number_map_home(map, key);

	while (map->slots[at &= map->mask].value && map->slots[at].key != key)
		at++;
	return &map->slots[at];
}

/* 0 if absent. */
static inline uint64_t number_map_get(const struct number_map *map, uint64_t key)
{
	return map->slots ? number_map_probe(map, key)->value : 0;
}

/* `value` is not 0. */
static inline void number_map_set(struct number_map *map, uint64_t key, uint64_t value)
{
	if (map->count * 4 >= map->mask * 3)
		number_map_grow(map);

	struct number_slot *slot = number_map_probe(map, key);

	map->count += !slot->value;
	*slot = (struct number_slot){ key, value };
}
