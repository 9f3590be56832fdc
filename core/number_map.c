/* The slow paths of a number map. */
#include "core/number_map.h"

void number_map_grow(struct number_map *map)
{
	struct number_map old = *map;

	map->mask = old.slots ? old.mask * 2 + 1 : 255;
	map->slots = table_alloc((map->mask + 1) * sizeof(*map->slots));
	for (size_t i = 0; old.slots && i <= old.mask; i++)
		if (old.slots[i].value)
			*number_map_probe(map, old.slots[i].key) = old.slots[i];
	g_free(old.slots);
}

void number_map_clear(struct number_map *map)
{
	g_free(map->slots);
	*map = (struct number_map){ 0 };
}
