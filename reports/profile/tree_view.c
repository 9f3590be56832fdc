/* The top-down and bottom-up views. */
#include "reports/profile/tree.h"
#include "reports/profile/views.h"

struct drawing {
	const struct tally *tally;
	struct table *table;
	bool inverted;
	double least;    /* samples that a branch needs to be shown */
	GString *margin; /* the lines of the open branches */
};

static int node_compare(gconstpointer left, gconstpointer right)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;

	return (a->total < b->total) - (a->total > b->total)
		       ?: strcmp(a->function->name, b->function->name);
}

static void row_add(struct drawing *drawing, const struct node *node, const char *joint,
		    enum style style)
{
	g_autofree char *total = tally_figures(drawing->tally, node->total);
	g_autofree char *self =
		drawing->inverted ? NULL : tally_figures(drawing->tally, node->self);
	g_autofree char *figures = g_strjoin("\t", total, self, NULL);
	g_autofree char *name =
		g_strconcat(drawing->margin->str, joint, node->function->name, NULL);

	table_add(drawing->table, style, figures, name, cost_place_name(node->function));
}

static void rest_add(struct drawing *drawing, unsigned count, uint64_t total, const char *joint)
{
	g_autofree char *name = g_strdup_printf("… %s smaller", figure_count(count).text);
	struct cost rest = { .name = name };

	row_add(drawing, &(struct node){ .function = &rest, .total = total }, joint, STYLE_FAINT);
}

/* An only branch goes straight below its parent, so that deep stacks keep their room. */
static void children_draw(struct drawing *drawing, const struct node *parent)
{
	g_autoptr(GPtrArray) shown = g_ptr_array_new();
	size_t margin = drawing->margin->len;
	uint64_t hidden_total = 0;
	unsigned hidden = 0;

	for (struct node *child = parent->child; child; child = child->sibling) {
		if (child->total >= drawing->least) {
			g_ptr_array_add(shown, child);
		} else {
			hidden++;
			hidden_total += child->total;
		}
	}
	g_ptr_array_sort(shown, node_compare);

	bool rest = hidden && hidden_total >= drawing->least;
	bool forks = shown->len + rest > 1;

	for (unsigned at = 0; at < shown->len; at++) {
		bool last = at + 1 == shown->len + rest;

		row_add(drawing, shown->pdata[at], !forks ? "" : last ? "└ " : "├ ", STYLE_PLAIN);
		g_string_append(drawing->margin, !forks ? "" : last ? "  " : "│ ");
		children_draw(drawing, shown->pdata[at]);
		g_string_truncate(drawing->margin, margin);
	}
	if (rest)
		rest_add(drawing, hidden, hidden_total, forks ? "└ " : "");
}

static void tree_print(struct profile *profile, bool inverted, const struct view_options *options,
		       const struct terminal *terminal)
{
	g_autoptr(GString) margin = g_string_new(NULL);
	struct drawing drawing = {
		.tally = &profile->tally,
		.table = inverted ? table_new("Self\t", "Function, then its callers", "Module")
				  : table_new("Total\t\tSelf\t", "Function, then its callees",
					      "Module"),
		.inverted = inverted,
		.least = profile->tally.samples * options->min_percent / 100,
		.margin = margin,
	};
	struct tree tree;

	tree_init(&tree);
	for (unsigned at = 0; at < profile->buckets->len; at++)
		tree_add(&tree, profile, profile_bucket(profile, at), inverted);
	children_draw(&drawing, tree_root(&tree));
	table_print(drawing.table, terminal);
	if (options->min_percent)
		terminal_say(terminal, STYLE_FAINT,
			     "Branches under %g%% are left out; --min-percent 0 shows all",
			     options->min_percent);
	tree_clear(&tree);
}

void top_down_print(struct profile *profile, const struct view_options *options,
		    const struct terminal *terminal)
{
	tree_print(profile, false, options, terminal);
}

void bottom_up_print(struct profile *profile, const struct view_options *options,
		     const struct terminal *terminal)
{
	tree_print(profile, true, options, terminal);
}
