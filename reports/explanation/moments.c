/* A ring of each process's last samples. */
#include "reports/explanation/moments.h"

#include <stdlib.h>

void moments_add(struct moments *moments, const struct event *sample)
{
	unsigned slot = moments->count++ % MOMENTS_SAMPLES;

	stack_unref(moments->stacks[slot]);
	moments->stacks[slot] = stack_ref(sample->stack);
	moments->times[slot] = sample->time;
}

void moments_free(struct moments *moments)
{
	for (unsigned i = 0; moments && i < MOMENTS_SAMPLES; i++)
		stack_unref(moments->stacks[i]);
	g_free(moments);
}

uint32_t moment_caller(const struct stack *stack, uint32_t at)
{
	const struct frame *callee = stack->frames[at];

	do
		at++;
	while (at < stack->depth && !callee->function && !stack->frames[at]->function &&
	       stack->frames[at]->module == callee->module);
	return at;
}

static struct moment moment_of(const struct stack *stack)
{
	for (uint32_t at = 0; stack && at < stack->depth; at++)
		if (!g_str_equal(stack->frames[at]->module->path, MODULE_KERNEL))
			return (struct moment){ stack, at };
	return (struct moment){ 0 };
}

static bool places_equal(const struct frame *a, const struct frame *b)
{
	return a->function == b->function && a->module == b->module;
}

/* Addresses without a name would each count alone, so they go by module and by what called it. */
static bool moments_alike(const struct moment *a, const struct moment *b)
{
	const struct frame *frame = a->stack->frames[a->level];

	if (!places_equal(frame, b->stack->frames[b->level]))
		return false;
	if (frame->function)
		return true;

	uint32_t left = moment_caller(a->stack, a->level),
		 right = moment_caller(b->stack, b->level);

	if (left == a->stack->depth || right == b->stack->depth)
		return left == a->stack->depth && right == b->stack->depth;
	return places_equal(a->stack->frames[left], b->stack->frames[right]);
}

static int moment_compare(const void *left, const void *right)
{
	return (int)((const struct moment *)right)->samples -
	       (int)((const struct moment *)left)->samples;
}

struct moments_summary moments_summarise(const struct moments *moments, uint64_t end)
{
	struct moments_summary summary = { 0 };
	struct moment all[MOMENTS_SAMPLES];
	unsigned distinct = 0;

	for (uint64_t age = 0; moments && age < MIN(moments->count, MOMENTS_SAMPLES); age++) {
		unsigned slot = (moments->count - 1 - age) % MOMENTS_SAMPLES, at = 0;
		struct moment moment = moment_of(moments->stacks[slot]);
		uint64_t before = end - MIN(end, moments->times[slot]);

		if (!moment.stack || before > NS_PER_S)
			continue;
		while (at < distinct && !moments_alike(&all[at], &moment))
			at++;
		if (at == distinct)
			all[distinct++] = moment;
		all[at].samples++;
		summary.samples++;
		summary.span = MAX(summary.span, before);
	}
	qsort(all, distinct, sizeof(*all), moment_compare);
	summary.shown = MIN(distinct, MOMENTS_SHOWN);
	memcpy(summary.top, all, summary.shown * sizeof(*all));
	return summary;
}
