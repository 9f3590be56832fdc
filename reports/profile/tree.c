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

static struct node *node_add(struct tree *tree, const struct node *draft)
{
	struct node *node = arena_take(&tree->arena, sizeof(*node));

	*node = *draft;
	g_ptr_array_add(tree->nodes, node);
	return node;
}

void tree_init(struct tree *tree)
{
	*tree = (struct tree){ .nodes = g_ptr_array_new() };
	tree->by_parent = g_hash_table_new(node_hash, node_equal);
	node_add(tree, &(struct node){ 0 });
}

void tree_clear(struct tree *tree)
{
	g_hash_table_unref(tree->by_parent);
	arena_clear(&tree->arena);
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
	parent->child = node_add(tree, &key);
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
