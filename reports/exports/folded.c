/* Folded stacks: "main;work;leaf 12", one line for each path. */
#include "reports/exports/report.h"
#include "reports/profile/tree.h"

#include <inttypes.h>

/* For each function by number, a cost with its name as the format can hold it and no module. */
static GPtrArray *labels_make(const struct tally *tally, struct costs *labels)
{
	GPtrArray *by_function = g_ptr_array_new();

	for (unsigned at = 0; at < tally->functions.all->len; at++) {
		const struct cost *function = tally->functions.all->pdata[at];
		g_autofree char *name = g_strstrip(text_printable(function->name));

		g_ptr_array_add(
			by_function,
			costs_find(labels, *name ? g_strdelimit(name, ";", ':') : "?", NULL));
	}
	return by_function;
}

static void path_print(const struct node *leaf, GPtrArray *path, FILE *stream)
{
	for (const struct node *node = leaf; node->parent; node = node->parent)
		g_ptr_array_add(path, (void *)node->function->name);
	while (path->len) {
		fputs_unlocked(g_ptr_array_steal_index(path, path->len - 1), stream);
		fputc_unlocked(path->len ? ';' : ' ', stream);
	}
	fprintf(stream, "%" PRIu64 "\n", leaf->self);
}

static bool folded_write(const struct report *report, GError **error)
{
	struct profile *profile = report->profile;
	struct costs labels;
	struct tree tree;

	costs_init(&labels);
	tree_init(&tree);

	g_autoptr(GPtrArray) by_function = labels_make(&profile->tally, &labels);
	g_autoptr(GPtrArray) path = g_ptr_array_new();

	for (unsigned at = 0; at < profile->buckets->len; at++) {
		const struct bucket *bucket = profile_bucket(profile, at);
		struct node *node = tree_root(&tree);

		for (uint32_t level = bucket->stack->depth; level--;) {
			const struct cost *function =
				tally_function(&profile->tally, bucket->stack->frames[level]);

			node = tree_child(&tree, node, by_function->pdata[function->number]);
		}
		node->self += bucket->count;
	}
	for (unsigned at = 0; at < tree.nodes->len; at++)
		if (((const struct node *)tree.nodes->pdata[at])->self)
			path_print(tree.nodes->pdata[at], path, report->stream);
	tree_clear(&tree);
	costs_clear(&labels);
	return true;
}

const struct format folded_format = { "folded", ".folded", .no_verdict = true,
				      .write = folded_write };
