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

/* Addresses without a name would each count alone, so they go to the function that called. */
static const struct frame *user_frame(const struct stack *stack)
{
	const struct frame *innermost = NULL;

	for (uint32_t i = 0; stack && i < stack->depth; i++) {
		const struct frame *frame = stack->frames[i];

		if (!strcmp(frame->module->path, MODULE_KERNEL))
			continue;
		if (frame->function && !g_str_has_prefix(frame->function, "__libc_start"))
			return frame;
		innermost = innermost ?: frame;
	}
	return innermost;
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
		const struct frame *frame = user_frame(moments->stacks[slot]);
		uint64_t before = end - MIN(end, moments->times[slot]);

		if (!frame || before > NS_PER_S)
			continue;
		while (at < distinct && frame_name(all[at].frame) != frame_name(frame))
			at++;
		if (at == distinct)
			all[distinct++] = (struct moment){ moments->stacks[slot], frame };
		all[at].samples++;
		summary.samples++;
		summary.span = MAX(summary.span, before);
	}
	qsort(all, distinct, sizeof(*all), moment_compare);
	summary.shown = MIN(distinct, MOMENTS_SHOWN);
	memcpy(summary.top, all, summary.shown * sizeof(*all));
	return summary;
}
