/* A tally fed live. */
#include "reports/profile/summary.h"

#include "reports/profile/tally.h"

#define HOTTEST_SHOWN 10

struct summary {
	struct tally tally;
};

struct summary *summary_new(void)
{
	struct summary *summary = g_new(struct summary, 1);

	tally_init(&summary->tally);
	return summary;
}

void summary_free(struct summary *summary)
{
	if (summary)
		tally_clear(&summary->tally);
	g_free(summary);
}

void summary_add(void *context, const struct event *event)
{
	struct summary *summary = context;

	if (event->type == EVENT_SAMPLE)
		tally_add(&summary->tally, sample_stack(event), 1, event->sample.period);
	else
		tally_note(&summary->tally, event);
}

void summary_print(struct summary *summary, FILE *stream)
{
	struct terminal terminal = terminal_of(stream);

	tally_settle(&summary->tally);
	tally_print(&summary->tally, &terminal);
	if (!summary->tally.samples)
		return;

	g_autoptr(GPtrArray) hottest = costs_hottest(&summary->tally.functions, HOTTEST_SHOWN);

	fputc('\n', stream);
	tally_print_costs(&summary->tally, hottest, "Function", "Module", HOTTEST_SHOWN, &terminal);
}
