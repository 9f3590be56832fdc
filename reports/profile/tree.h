/* A profile's stacks merged into a tree of functions. */
#pragma once

#include "reports/profile/profile.h"

struct node {
	struct node *parent;
	const struct cost *function; /* NULL at the root */
	struct node *child;          /* the first of a list */
	struct node *sibling;
	uint64_t self; /* samples whose path ends here */
	uint64_t total;
	uint32_t number; /* parents have lower ones; the root has 0 */
};

struct tree {
	GPtrArray *nodes; /* by number */
	GHashTable *by_parent;
	struct arena arena;
};

void tree_init(struct tree *tree);
void tree_clear(struct tree *tree);

static inline struct node *tree_root(const struct tree *tree)
{
	return tree->nodes->pdata[0];
}

/* Finds or adds a node. */
struct node *tree_child(struct tree *tree, struct node *parent, const struct cost *function);

/* Adds a bucket's path, from its outermost frame or else `inverted`. Returns where it ends. */
struct node *tree_add(struct tree *tree, struct profile *profile, const struct bucket *bucket,
		      bool inverted);
