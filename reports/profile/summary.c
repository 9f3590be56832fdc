/* A tally fed live, behind a cache that walks each recurring stack once. */
#include "reports/profile/summary.h"

#include "reports/profile/tally.h"

#define SLOT_BITS 12
#define HOTTEST_SHOWN 10

struct slot {
	const struct stack *stack; /* a reference, so that no other stack can take its address */
	uint64_t count;
	uint64_t period;
};

struct summary {
	struct tally tally;
	struct slot slots[1 << SLOT_BITS];
};

struct summary *summary_new(void)
{
	struct summary *summary = g_new0(struct summary, 1);

	tally_init(&summary->tally);
	summary->tally.sources = sources_new(NULL, false);
	return summary;
}

static void slot_flush(struct summary *summary, struct slot *slot)
{
	if (!slot->stack)
		return;
	tally_add(&summary->tally, slot->stack, slot->count, slot->period);
	stack_unref(slot->stack);
	*slot = (struct slot){ 0 };
}

void summary_free(struct summary *summary)
{
	if (!summary)
		return;
	for (size_t at = 0; at < G_N_ELEMENTS(summary->slots); at++)
		stack_unref(summary->slots[at].stack);
	tally_clear(&summary->tally);
	g_free(summary);
}

void summary_add(void *context, const struct event *event)
{
	struct summary *summary = context;

	if (event->type != EVENT_SAMPLE) {
		tally_note(&summary->tally, event);
		return;
	}

	const struct stack *stack = sample_stack(event);
	uint64_t hash = (uintptr_t)stack * 0x9e3779b97f4a7c15ULL;
	struct slot *slot = &summary->slots[hash >> (64 - SLOT_BITS)];

	if (slot->stack != stack) {
		slot_flush(summary, slot);
		slot->stack = stack_ref(stack);
	}
	slot->count++;
	slot->period += event->sample.period;
}

void summary_print(struct summary *summary, FILE *stream)
{
	struct terminal terminal = terminal_of(stream);

	for (size_t at = 0; at < G_N_ELEMENTS(summary->slots); at++)
		slot_flush(summary, &summary->slots[at]);
	tally_print(&summary->tally, &terminal);
	if (!summary->tally.samples)
		return;

	g_autoptr(GPtrArray) ranked = costs_rank(&summary->tally.functions, false);
	unsigned shown = 0;

	while (shown < MIN(ranked->len, HOTTEST_SHOWN) &&
	       ((const struct cost *)ranked->pdata[shown])->self)
		shown++;
	fputc('\n', stream);
	tally_print_costs(&summary->tally, ranked, "Function", "Module", shown, &terminal);
}
