/* One process's executable mappings: what spaces.c keeps and unwind.c looks addresses up in. */
#pragma once

#include "core/stacks/images.h"

struct region {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	struct image *image; /* NULL for generated code */
	/* Set by region_prepare, when a frame first falls in it. */
	struct image *owner; /* of its frames */
	uint64_t bias;       /* from an address to a raw frame's offset */
	struct rules *rules; /* or NULL */
};

struct space {
	pid_t pid;
	pid_t witnesses[WITNESSES_MAX]; /* as in file_clues; zeros if not live */
	GArray *regions;                /* by address */
	struct image *generated;
};

/* A step taken by a RULE_OFFSET. Saved registers are fetched only if a later rule needs them. */
struct step {
	uint64_t cfa;
	struct rule rule;
};

struct spaces {
	struct images images;
	GHashTable *by_pid;
	size_t region_count;
	uint64_t effort;
	struct step steps[STACK_DEPTH_MAX]; /* of the walk under way, or else of the last one */
	size_t step_count;
};

static inline struct space *space_find(const struct spaces *spaces, pid_t pid)
{
	return g_hash_table_lookup(spaces->by_pid, GINT_TO_POINTER(pid));
}

/* The region that holds `address`, ready for use; NULL if there is none. Accepts a NULL space. */
const struct region *space_region(struct spaces *spaces, struct space *space, uint64_t address);
