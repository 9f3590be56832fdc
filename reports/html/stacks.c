/* The page's call tree, with its rarest paths shortened until it fits. */
#include "reports/html/data.h"
#include "reports/html/parts.h"
#include "reports/profile/tree.h"

#define NAME_LENGTH_MAX 400
#define EXACT_MAX 1000
#define FINALE_US 100000
#define FINALE_SAMPLES_MAX 1000
#define NODE_BYTES 10
#define SERIES_BYTES 10
/* A kept node usually brings a name, a node for its rare calls, and their series. */
#define BRANCH_BYTES 100

static const struct cost rare_calls = { .name = "[rare calls]", .place = "", .number = UINT32_MAX };

/* One attempt at a tree that fits. */
struct pruning {
	uint64_t least; /* samples that a path needs to stay whole */
	uint64_t shortened;
	size_t bytes;
	struct tree tree;
	struct node **copies;  /* for each node of the whole tree, its copy or its nearest kept
				  ancestor's */
	GHashTable *endings;   /* the samples of rare paths, by ending_key */
	GHashTable *functions; /* 1 + their indexes, by cost */
	GHashTable *modules;   /* by path */
	GHashTable *series;    /* by lane and node */
	json_t *json;
};

static void column_add(struct pruning *pruning, const char *column, json_t *value)
{
	if (json_is_string(value))
		pruning->bytes += data_size(value) + NODE_BYTES;
	json_array_append_new(json_object_get(pruning->json, column), value);
}

/* Numbers the keys of a table in the order that they come. Returns whether this one is new. */
static bool index_find(GHashTable *table, const void *key, uint32_t *index)
{
	gpointer found = g_hash_table_lookup(table, key);

	*index = found ? GPOINTER_TO_UINT(found) - 1 : g_hash_table_size(table);
	return !found && g_hash_table_insert(table, (void *)key, GUINT_TO_POINTER(*index + 1));
}

static uint32_t function_index(struct pruning *pruning, const struct cost *function)
{
	uint32_t index, module;

	if (!index_find(pruning->functions, function, &index))
		return index;
	if (index_find(pruning->modules, function->place, &module))
		column_add(pruning, "modules", data_text(function->place, NAME_LENGTH_MAX));
	column_add(pruning, "names", data_text(function->name, NAME_LENGTH_MAX));
	column_add(pruning, "moduleOfFunction", json_integer(module));
	return index;
}

static struct node *node_find(struct pruning *pruning, struct node *parent,
			      const struct cost *function)
{
	unsigned known = pruning->tree.nodes->len;
	struct node *node = tree_child(&pruning->tree, parent, function);

	if (node->number == known) {
		column_add(pruning, "stepToParent", json_integer(node->number - parent->number));
		column_add(pruning, "functionOfNode",
			   json_integer(function_index(pruning, function)));
		pruning->bytes += NODE_BYTES;
	}
	return node;
}

/* The kept start of a rare path, and the function that it ends in. */
static gpointer ending_key(const struct pruning *pruning, const struct node *leaf)
{
	return GSIZE_TO_POINTER((uint64_t)pruning->copies[leaf->number]->number << 32 |
				leaf->function->number);
}

static guint ending_hash(gconstpointer key)
{
	return GPOINTER_TO_SIZE(key) * 0x9e3779b97f4a7c15ULL >> 32;
}

static void ending_count(struct pruning *pruning, const struct node *leaf)
{
	gpointer key = ending_key(pruning, leaf);
	size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(pruning->endings, key));

	g_hash_table_insert(pruning->endings, key, GSIZE_TO_POINTER(count + leaf->self));
}

/* Rare paths keep their last function, if enough of them share it. */
static struct node *leaf_find(struct pruning *pruning, const struct node *leaf)
{
	if (leaf->total >= pruning->least)
		return pruning->copies[leaf->number];

	struct node *rare = node_find(pruning, pruning->copies[leaf->number], &rare_calls);
	size_t alike =
		GPOINTER_TO_SIZE(g_hash_table_lookup(pruning->endings, ending_key(pruning, leaf)));

	return alike >= pruning->least ? node_find(pruning, rare, leaf->function) : rare;
}

static void pruning_init(struct pruning *pruning, uint64_t least)
{
	*pruning = (struct pruning){
		.least = least,
		.endings = g_hash_table_new(ending_hash, NULL),
		.functions = g_hash_table_new(NULL, NULL),
		.modules = g_hash_table_new(NULL, NULL),
		.series = g_hash_table_new(NULL, NULL),
		.json = json_pack("{s[] s[] s[] s[i] s[i] s[] s[] s[]}", "modules", "names",
				  "moduleOfFunction", "stepToParent", 0, "functionOfNode", -1,
				  "laneOfSeries", "nodeOfSeries", "exact"),
	};
	tree_init(&pruning->tree);
}

static void pruning_clear(struct pruning *pruning)
{
	tree_clear(&pruning->tree);
	g_free(pruning->copies);
	g_hash_table_unref(pruning->endings);
	g_hash_table_unref(pruning->functions);
	g_hash_table_unref(pruning->modules);
	g_hash_table_unref(pruning->series);
	json_decref(pruning->json);
}

struct source {
	struct profile *profile;
	const struct lanes *lanes;
	struct tree tree;
	struct node **leaves; /* by bucket */
	GPtrArray *ranked[2]; /* the functions by self, and by total */
};

/* The table of functions for the whole profile needs no tree, and so stays exact. */
static void exact_add(struct pruning *pruning, const struct source *source)
{
	g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
	unsigned count = 2 * MIN(source->ranked[0]->len, EXACT_MAX);

	for (unsigned at = 0; at < count && pruning->bytes < BUDGET_STACKS / 4; at++) {
		struct cost *function = source->ranked[at % 2]->pdata[at / 2];

		if (g_hash_table_add(added, function))
			column_add(pruning, "exact",
				   json_pack("[iII]", function_index(pruning, function),
					     (json_int_t)function->self,
					     (json_int_t)function->total));
	}
}

static void nodes_copy(struct pruning *pruning, const GPtrArray *nodes)
{
	struct node **copies = pruning->copies = g_new(struct node *, nodes->len);

	copies[0] = tree_root(&pruning->tree);
	for (unsigned at = 1; at < nodes->len && pruning->bytes <= BUDGET_STACKS; at++) {
		const struct node *node = nodes->pdata[at];
		struct node *parent = copies[node->parent->number];

		copies[at] = node->total >= pruning->least
				     ? node_find(pruning, parent, node->function)
				     : parent;
		if (node->self && node->total < pruning->least)
			ending_count(pruning, node);
	}
}

static bool pruning_fits(struct pruning *pruning, const struct source *source,
			 uint32_t *series_by_bucket)
{
	const GPtrArray *buckets = source->profile->buckets;

	if (pruning->least > 1)
		exact_add(pruning, source);
	nodes_copy(pruning, source->tree.nodes);
	for (unsigned at = 0; at < buckets->len && pruning->bytes <= BUDGET_STACKS; at++) {
		const struct bucket *bucket = buckets->pdata[at];
		uint32_t node = leaf_find(pruning, source->leaves[at])->number;
		uint32_t lane = lanes_of_thread(source->lanes, bucket->thread);

		if (source->leaves[at]->total < pruning->least)
			pruning->shortened += bucket->count;
		if (index_find(pruning->series, GUINT_TO_POINTER(node * (LANES_MAX + 1) + lane),
			       &series_by_bucket[at])) {
			column_add(pruning, "laneOfSeries", json_integer(lane));
			column_add(pruning, "nodeOfSeries", json_integer(node));
			pruning->bytes += SERIES_BYTES;
		}
	}
	return pruning->bytes <= BUDGET_STACKS;
}

/* What ran just before the death may be rare, and is what the reader came for. */
static void finale_favour(struct source *source, uint64_t finale)
{
	const struct profile *profile = source->profile;
	unsigned favoured = 0;

	for (unsigned at = profile->samples->len; at-- && favoured < FINALE_SAMPLES_MAX;) {
		const struct timed_sample *sample =
			&g_array_index(profile->samples, struct timed_sample, at);

		if (finale - data_time(profile, sample->time) > FINALE_US)
			continue;
		favoured++;
		for (struct node *node = source->leaves[sample->bucket]; node; node = node->parent)
			node->total += profile->tally.samples / 100;
	}
}

/* Where to start once the whole tree has proved too large, since each attempt walks all of it. */
static uint64_t least_guess(const struct tree *tree)
{
	size_t by_bits[65] = { 0 }, kept = tree->nodes->len;
	unsigned bits = 1;

	for (unsigned at = 0; at < tree->nodes->len; at++)
		by_bits[g_bit_storage(((const struct node *)tree->nodes->pdata[at])->total)]++;
	while ((kept -= by_bits[bits]) > BUDGET_STACKS / BRANCH_BYTES)
		bits++;
	return 1ULL << bits;
}

json_t *stacks_part(struct profile *profile, const struct lanes *lanes, uint64_t finale,
		    uint32_t *series_by_bucket, json_t *notes)
{
	g_autofree struct node **leaves = g_new(struct node *, profile->buckets->len);
	g_autoptr(GPtrArray) by_self = costs_rank(&profile->tally.functions, false);
	g_autoptr(GPtrArray) by_total = costs_rank(&profile->tally.functions, true);
	struct source source = { profile, lanes, .leaves = leaves,
				 .ranked = { by_self, by_total } };
	struct pruning pruning;

	tree_init(&source.tree);
	for (unsigned at = 0; at < profile->buckets->len; at++)
		leaves[at] = tree_add(&source.tree, profile, profile_bucket(profile, at), false);
	finale_favour(&source, finale);
	pruning_init(&pruning, 1);
	while (!pruning_fits(&pruning, &source, series_by_bucket)) {
		pruning_clear(&pruning);
		pruning_init(&pruning,
			     pruning.least > 1 ? pruning.least * 2 : least_guess(&source.tree));
	}
	if (pruning.shortened)
		data_note(notes,
			  "Call paths with fewer than %s samples (together %s) are shortened to "
			  "“%s”. The table lists the costliest functions exactly; for a range or "
			  "a lane it lacks their share of those paths.",
			  figure_count(pruning.least).text,
			  figure_share(pruning.shortened, profile->tally.samples).text,
			  rare_calls.name);

	json_t *part = json_incref(pruning.json);

	pruning_clear(&pruning);
	tree_clear(&source.tree);
	return part;
}
