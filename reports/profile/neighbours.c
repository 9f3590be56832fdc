/* The callers and callees of one function. */
#include "reports/profile/views.h"

#include <errno.h>

#define SUGGESTIONS_MAX 5

/* Counts each sample once for a neighbour, however often recursion puts the two together. */
static void neighbours_charge(struct profile *profile, const struct cost *function, int direction,
			      struct costs *neighbours)
{
	for (unsigned at = 0; at < profile->buckets->len; at++) {
		const struct bucket *bucket = profile_bucket(profile, at);
		const struct stack *stack = bucket->stack;
		uint32_t found = 0;

		for (uint32_t level = 0; level < stack->depth; level++) {
			uint32_t next = level + direction;

			if (next >= stack->depth ||
			    tally_function(&profile->tally, stack->frames[level]) != function)
				continue;

			const struct cost *other =
				tally_function(&profile->tally, stack->frames[next]);

			costs_charge(neighbours,
				     costs_find(neighbours, other->name, cost_place_name(other)),
				     found++, bucket->count);
		}
	}
}

static void side_print(struct profile *profile, const struct cost *function, int direction,
		       unsigned limit, const struct terminal *terminal)
{
	struct costs neighbours;

	costs_init(&neighbours);
	neighbours_charge(profile, function, direction, &neighbours);
	fputc('\n', terminal->stream);
	if (neighbours.all->len)
		totals_print(profile, &neighbours, direction > 0 ? "Called by" : "Calls", "Module",
			     limit, terminal);
	else
		terminal_say(terminal, STYLE_FAINT, "No %s in any sample.",
			     direction > 0 ? "callers" : "callees");
	costs_clear(&neighbours);
}

/* Those with the very name; without any, those whose names contain it. */
static GPtrArray *functions_match(const struct profile *profile, const char *name, bool *exact)
{
	g_autoptr(GPtrArray) ranked = costs_rank(&profile->tally.functions, true);
	GPtrArray *matches = g_ptr_array_new();

	*exact = false;
	for (unsigned at = 0; at < ranked->len; at++) {
		struct cost *function = ranked->pdata[at];
		bool same = g_str_equal(function->name, name);

		if (same && !*exact)
			g_ptr_array_set_size(matches, 0);
		*exact |= same;
		if (same || (!*exact && strstr(function->name, name)))
			g_ptr_array_add(matches, function);
	}
	return matches;
}

GPtrArray *neighbours_choose(const struct profile *profile, const char *name, GError **error)
{
	bool exact;
	g_autoptr(GPtrArray) matches = functions_match(profile, name, &exact);
	g_autoptr(GString) names = g_string_new(NULL);

	if (exact || matches->len == 1)
		return g_steal_pointer(&matches);
	for (unsigned at = 0; at < MIN(matches->len, SUGGESTIONS_MAX); at++)
		g_string_append_printf(names, "%s%s", at ? ", " : "",
				       ((const struct cost *)matches->pdata[at])->name);
	if (matches->len)
		fail(error, EINVAL, "'%s' is part of %u functions' names; choose one: %s%s", name,
		     matches->len, names->str, matches->len > SUGGESTIONS_MAX ? ", ..." : "");
	else
		fail(error, ENOENT, "no sample has a function named '%s'; --limit 0 lists them all",
		     name);
	return NULL;
}

void neighbours_print(struct profile *profile, const GPtrArray *functions, unsigned limit,
		      const struct terminal *terminal)
{
	for (unsigned at = 0; at < functions->len; at++) {
		g_autoptr(GPtrArray) one = g_ptr_array_new();

		if (at)
			fputc('\n', terminal->stream);
		g_ptr_array_add(one, functions->pdata[at]);
		tally_print_costs(&profile->tally, one, "Function", "Module", 1, terminal);
		side_print(profile, functions->pdata[at], 1, limit, terminal);
		side_print(profile, functions->pdata[at], -1, limit, terminal);
	}
}
