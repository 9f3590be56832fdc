/* Finds and ranks costs. */
#include "reports/profile/costs.h"

static guint cost_hash(gconstpointer key)
{
	const struct cost *cost = key;

	return g_direct_hash(cost->name) * 31 + g_direct_hash(cost->place);
}

static gboolean cost_equal(gconstpointer left, gconstpointer right)
{
	const struct cost *a = left, *b = right;

	return a->name == b->name && a->place == b->place;
}

void costs_init(struct costs *costs)
{
	*costs = (struct costs){
		.all = g_ptr_array_new_with_free_func(g_free),
		.by_name = g_hash_table_new(cost_hash, cost_equal),
	};
}

void costs_clear(struct costs *costs)
{
	g_hash_table_unref(costs->by_name);
	g_ptr_array_unref(costs->all);
}

struct cost *costs_find(struct costs *costs, const char *name, const char *place)
{
	return costs_find_interned(costs, string_intern(name), string_intern(place));
}

struct cost *costs_find_interned(struct costs *costs, const char *name, const char *place)
{
	struct cost key = { name, place, .number = costs->all->len };
	struct cost *cost = g_hash_table_lookup(costs->by_name, &key);

	if (!cost) {
		cost = g_memdup2(&key, sizeof(key));
		g_hash_table_add(costs->by_name, cost);
		g_ptr_array_add(costs->all, cost);
	}
	return cost;
}

static int cost_compare(gconstpointer left, gconstpointer right, gpointer context)
{
	const struct cost *a = *(struct cost *const *)left, *b = *(struct cost *const *)right;
	int self = (a->self < b->self) - (a->self > b->self);
	int total = (a->total < b->total) - (a->total > b->total);
	int order = *(bool *)context ? total ?: self : self ?: total;

	return order ?: strcmp(a->name, b->name) ?: g_strcmp0(a->place, b->place);
}

GPtrArray *costs_rank(const struct costs *costs, bool by_total)
{
	GPtrArray *ranked = g_ptr_array_sized_new(costs->all->len);

	for (unsigned at = 0; at < costs->all->len; at++)
		g_ptr_array_add(ranked, costs->all->pdata[at]);
	g_ptr_array_sort_with_data(ranked, cost_compare, &by_total);
	return ranked;
}

const char *cost_place_name(const struct cost *cost)
{
	const char *slash = cost->place ? strrchr(cost->place, '/') : NULL;

	return slash ? slash + 1 : cost->place;
}

GPtrArray *costs_hottest(const struct costs *costs, unsigned limit)
{
	GPtrArray *hottest = g_ptr_array_new();
	bool by_total = false;

	for (unsigned at = 0; at < costs->all->len; at++) {
		struct cost *cost = costs->all->pdata[at];
		unsigned place = hottest->len;

		while (cost->self && place &&
		       cost_compare(&cost, &hottest->pdata[place - 1], &by_total) < 0)
			place--;
		if (cost->self && place < limit) {
			g_ptr_array_insert(hottest, place, cost);
			g_ptr_array_set_size(hottest, MIN(hottest->len, limit));
		}
	}
	return hottest;
}
