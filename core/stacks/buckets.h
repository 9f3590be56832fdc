/*
 * Finds an address's place in a sorted table. A binary search of a compiler's functions misses the
 * processor's cache a dozen times, so the address's upper bits first choose a few entries.
 */
#pragma once

#include "core/base.h"

#define BUCKET_ENTRIES 4

/* The address of a table's entry. */
typedef uint64_t bucket_key(const void *table, size_t index);

/* Zeroed, it describes an empty table. */
struct buckets {
	uint64_t lowest;
	unsigned shift;
	uint32_t count;
	uint32_t *firsts; /* the index at which each bucket begins, and the table's size */
};

/* A table that is not sorted after all gives wrong places, but none outside it. */
static inline void buckets_init(struct buckets *buckets, const void *table, uint32_t size,
				bucket_key *key)
{
	*buckets = (struct buckets){};
	if (!size)
		return;
	buckets->lowest = key(table, 0);

	uint64_t range = key(table, size - 1) - buckets->lowest;
	uint32_t index = 0;

	while (range >> buckets->shift > size / BUCKET_ENTRIES + 1)
		buckets->shift++;
	buckets->count = (range >> buckets->shift) + 1;
	buckets->firsts = g_new(uint32_t, buckets->count + 1);
	for (uint32_t bucket = 0; bucket < buckets->count; bucket++) {
		while (index < size &&
		       (key(table, index) - buckets->lowest) >> buckets->shift < bucket)
			index++;
		buckets->firsts[bucket] = index;
	}
	buckets->firsts[buckets->count] = size;
}

/* How many entries are at or below `address`. */
static inline size_t buckets_count_up_to(const struct buckets *buckets, const void *table,
					 bucket_key *key, uint64_t address)
{
	if (!buckets->count || address < buckets->lowest)
		return 0;

	size_t bucket = MIN((address - buckets->lowest) >> buckets->shift, buckets->count - 1);
	size_t low = buckets->firsts[bucket], high = buckets->firsts[bucket + 1];

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (key(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static inline void buckets_clear(struct buckets *buckets)
{
	g_free(buckets->firsts);
	*buckets = (struct buckets){};
}
