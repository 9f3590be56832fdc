/* Builds call trees. */
#include "reports/profile/tree.h"

static guint node_hash(gconstpointer key)
{
	const struct node *node = key;

	return node->parent->number * 2654435761U + node->function->number;
}

static gboolean node_equal(gconstpointer left, gconstpointer right)
{
	const struct node *a = left, *b = right;

	return a->parent == b->parent && a->function == b->function;
}

void tree_init(struct tree *tree)
{
	tree->nodes = g_ptr_array_new_with_free_func(g_free);
	tree->by_parent = g_hash_table_new(node_hash, node_equal);
	g_ptr_array_add(tree->nodes, g_new0(struct node, 1));
}

void tree_clear(struct tree *tree)
{
	g_hash_table_unref(tree->by_parent);
	g_ptr_array_unref(tree->nodes);
}

struct node *tree_child(struct tree *tree, struct node *parent, const struct cost *function)
{
	if (parent->child && parent->child->function == function)
		return parent->child;

	struct node key = { parent, function, .sibling = parent->child,
			    .number = tree->nodes->len };
	struct node *node = parent->child ? g_hash_table_lookup(tree->by_parent, &key) : NULL;

	if (node)
		return node;
	/* Most nodes are only children, and the first of a list is found without the table. */
	if (parent->child)
		g_hash_table_add(tree->by_parent, parent->child);
	parent->child = g_memdup2(&key, sizeof(key));
	g_ptr_array_add(tree->nodes, parent->child);
	return parent->child;
}

struct node *tree_add(struct tree *tree, struct profile *profile, const struct bucket *bucket,
		      bool inverted)
{
	const struct stack *stack = bucket->stack;
	struct node *node = tree_root(tree);

	node->total += bucket->count;
	for (uint32_t step = 0; step < stack->depth; step++) {
		const struct frame *frame =
			stack->frames[inverted ? step : stack->depth - 1 - step];

		node = tree_child(tree, node, tally_function(&profile->tally, frame));
		node->total += bucket->count;
	}
	node->self += bucket->count;
	return node;
}
