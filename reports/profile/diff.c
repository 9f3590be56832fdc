/* Compares two profiles by their rates, and tells change from chance. */
#include "reports/profile/diff.h"

#include <errno.h>
#include <math.h>

/* Thousands of functions are compared at once, so the usual two deviations would cry wolf. */
#define DEVIATIONS 3

enum side {
	BEFORE,
	AFTER,
	SIDES
};

struct change {
	const struct cost *function;
	uint64_t samples[SIDES];
	double rates[SIDES];
	double delta;
	bool significant;
};

struct diff {
	const struct profile *profiles[SIDES];
	double weights[SIDES]; /* what one sample adds to a rate */
	bool timed;            /* rates are percentages of one CPU; else events a second */
	bool by_total;
	struct costs functions;
	GArray *changes;
};

static double sample_weight(const struct profile *profile)
{
	const struct tally *tally = &profile->tally;
	double duration = MAX(profile_duration(profile), 1);
	double time = tally_sample_time(tally);

	if (time)
		return 100 * time / duration;
	return (double)MAX(tally->period, tally->samples) / tally->samples * NS_PER_S / duration;
}

static void side_add(struct diff *diff, enum side side)
{
	const GPtrArray *functions = diff->profiles[side]->tally.functions.all;

	diff->weights[side] = sample_weight(diff->profiles[side]);
	for (unsigned at = 0; at < functions->len; at++) {
		const struct cost *own = functions->pdata[at];
		uint64_t count = diff->by_total ? own->total : own->self;

		if (!count)
			continue;

		struct cost *shared = costs_find(&diff->functions, own->name, cost_place_name(own));

		if (shared->number == diff->changes->len)
			g_array_append_val(diff->changes, (struct change){ shared });
		g_array_index(diff->changes, struct change, shared->number).samples[side] += count;
	}
}

/* Were the rates equal, each of the function's samples would fall after with a known chance. */
static void change_judge(const struct diff *diff, struct change *change)
{
	double count = change->samples[BEFORE] + change->samples[AFTER];
	double chance = diff->weights[BEFORE] / (diff->weights[BEFORE] + diff->weights[AFTER]);

	for (enum side side = BEFORE; side < SIDES; side++)
		change->rates[side] = change->samples[side] * diff->weights[side];
	change->delta = change->rates[AFTER] - change->rates[BEFORE];
	change->significant = fabs(change->samples[AFTER] - count * chance) - 0.5 >
			      DEVIATIONS * sqrt(count * chance * (1 - chance));
}

static int change_compare(gconstpointer left, gconstpointer right)
{
	const struct change *a = left, *b = right;

	return (fabs(a->delta) < fabs(b->delta)) - (fabs(a->delta) > fabs(b->delta))
		       ?: strcmp(a->function->name, b->function->name);
}

struct diff *diff_new(const struct profile *before, const struct profile *after, bool by_total,
		      GError **error)
{
	const char *events[SIDES] = { before->tally.sampling.event, after->tally.sampling.event };
	bool timed = tally_sample_time(&before->tally) && tally_sample_time(&after->tally);

	if (!timed && g_strcmp0(events[BEFORE], events[AFTER]) != 0) {
		fail(error, EINVAL,
		     "can't compare samples of %s with samples of %s; record both with the same "
		     "--event",
		     events[BEFORE] ?: "an unknown event", events[AFTER] ?: "an unknown event");
		return NULL;
	}

	struct diff *diff = g_new(struct diff, 1);

	*diff = (struct diff){ { before, after },
			       .timed = timed,
			       .by_total = by_total,
			       .changes = g_array_new(false, false, sizeof(struct change)) };
	costs_init(&diff->functions);
	side_add(diff, BEFORE);
	side_add(diff, AFTER);
	for (unsigned at = 0; at < diff->changes->len; at++)
		change_judge(diff, &g_array_index(diff->changes, struct change, at));
	g_array_sort(diff->changes, change_compare);
	return diff;
}

void diff_free(struct diff *diff)
{
	costs_clear(&diff->functions);
	g_array_unref(diff->changes);
	g_free(diff);
}

static struct figure rate_figure(const struct diff *diff, double rate, bool with_sign)
{
	struct figure figure;

	snprintf(figure.text, sizeof(figure.text), with_sign ? "%+.1f%s" : "%.1f%s", rate,
		 diff->timed ? "%" : "/s");
	return figure;
}

static double side_rate(const struct diff *diff, enum side side)
{
	return diff->profiles[side]->tally.samples * diff->weights[side];
}

static void side_print(const struct diff *diff, enum side side, const struct terminal *terminal)
{
	const struct profile *profile = diff->profiles[side];
	g_autofree char *totals = tally_describe(&profile->tally);
	g_autofree char *gaps = tally_describe_gaps(&profile->tally);

	terminal_say(terminal, STYLE_STRONG, "%s: %s%s for %s", side == BEFORE ? "Before" : "After",
		     rate_figure(diff, side_rate(diff, side), false).text,
		     diff->timed ? " of a CPU" : "", figure_time(profile_duration(profile)).text);
	terminal_say(terminal, STYLE_PLAIN, "  %s", totals);
	terminal_say(terminal, tally_has_gaps(&profile->tally) ? STYLE_PLAIN : STYLE_FAINT, "  %s",
		     gaps);
}

static void changes_print(const struct diff *diff, bool grown, unsigned limit,
			  const struct terminal *terminal)
{
	struct table *table = NULL;
	unsigned count = 0;

	for (unsigned at = 0; at < diff->changes->len; at++) {
		const struct change *change = &g_array_index(diff->changes, struct change, at);

		if (!change->significant || (change->delta > 0) != grown || count++ >= limit)
			continue;

		g_autofree char *figures =
			g_strjoin("\t", rate_figure(diff, change->delta, true).text,
				  rate_figure(diff, change->rates[BEFORE], false).text,
				  rate_figure(diff, change->rates[AFTER], false).text, NULL);

		table = table
				?: table_new("Change\tBefore\tAfter", grown ? "Grew" : "Shrank",
					     "Module");
		table_add(table, grown ? STYLE_BAD : STYLE_GOOD, figures, change->function->name,
			  change->function->place);
	}
	fputc('\n', terminal->stream);
	if (table)
		table_print(table, terminal);
	else
		terminal_say(terminal, STYLE_PLAIN, "Nothing %s by more than sampling noise.",
			     grown ? "grew" : "shrank");
	terminal_say_rest(terminal, count, limit);
}

void diff_print(const struct diff *diff, unsigned limit, const struct terminal *terminal)
{
	g_autofree char *filter = filter_describe(&diff->profiles[BEFORE]->filter);

	side_print(diff, BEFORE, terminal);
	side_print(diff, AFTER, terminal);
	if (filter)
		terminal_say(terminal, STYLE_PLAIN, "%s", filter);
	changes_print(diff, true, limit, terminal);
	changes_print(diff, false, limit, terminal);
	fputc('\n', terminal->stream);
	terminal_say(terminal, STYLE_FAINT,
		     "Figures are %s %s over each run's length. Changes within sampling noise are "
		     "left out.",
		     diff->by_total ? "total" : "self", diff->timed ? "CPU time" : "events");
}

static json_t *side_json(const struct diff *diff, enum side side)
{
	json_t *object = tally_json(&diff->profiles[side]->tally);

	json_object_set_new(object, "duration",
			    json_integer(profile_duration(diff->profiles[side])));
	json_object_set_new(object, "rate", json_real(side_rate(diff, side)));
	return object;
}

json_t *diff_json(const struct diff *diff)
{
	json_t *functions = json_array();

	for (unsigned at = 0; at < diff->changes->len; at++) {
		const struct change *change = &g_array_index(diff->changes, struct change, at);

		json_array_append_new(
			functions,
			json_pack("{so so sf sf sf sb}", "name", text_json(change->function->name),
				  "module", text_json(change->function->place), "before",
				  change->rates[BEFORE], "after", change->rates[AFTER], "change",
				  change->delta, "significant", change->significant));
	}
	return json_pack("{ss ss so so so}", "unit",
			 diff->timed ? "percent-of-one-cpu" : "events-per-second", "measure",
			 diff->by_total ? "total" : "self", "before", side_json(diff, BEFORE),
			 "after", side_json(diff, AFTER), "functions", functions);
}
