/* Improves a profile's stacks with what binaries and debug files say at report time. */
#include "reports/profile/profile.h"

struct resolver {
	struct profile *profile;
	struct sources *sources;
	bool inlined;
	GPtrArray *expansions; /* by a recorded frame's number: the frames that it stands for */
};

static const struct stack *frame_expand(struct resolver *resolver, const struct frame *recorded)
{
	const struct frame *frame = sources_name(resolver->sources, recorded);
	struct source_line lines[SOURCE_LINES_MAX];
	size_t count = resolver->inlined ? sources_lines(resolver->sources, frame, lines) : 0;
	struct stack *expansion = stack_new(MAX(count, 1), STACK_COMPLETE);

	expansion->frames[expansion->depth - 1] = frame;
	for (size_t at = 0; at < count; at++) {
		if (at + 1 < count)
			expansion->frames[at] = frame_intern(frame->module, frame->offset,
							     lines[at].function ?: "[inlined]");
		/* A function inlined into itself is one frame twice: the innermost line wins. */
		if (lines[at].file && !profile_line(resolver->profile, expansion->frames[at]))
			g_hash_table_insert(resolver->profile->lines, (void *)expansion->frames[at],
					    g_memdup2(&lines[at], sizeof(lines[at])));
	}
	return expansion;
}

static const struct stack *expansion_find(struct resolver *resolver, const struct frame *frame)
{
	GPtrArray *known = resolver->expansions;

	if (frame->number >= known->len)
		g_ptr_array_set_size(known, frame->number + 1);
	if (!known->pdata[frame->number])
		known->pdata[frame->number] = (void *)frame_expand(resolver, frame);
	return known->pdata[frame->number];
}

static void bucket_resolve(struct resolver *resolver, struct bucket *bucket)
{
	const struct stack *recorded = bucket->stack;
	bool changes = false;
	uint32_t depth = 0;

	for (uint32_t level = 0; level < recorded->depth; level++) {
		const struct stack *expansion = expansion_find(resolver, recorded->frames[level]);

		depth += expansion->depth;
		changes |= expansion->frames[0] != recorded->frames[level];
	}
	if (!changes)
		return;

	struct stack *stack = profile_stack_new(resolver->profile, depth, recorded->end);

	depth = 0;
	for (uint32_t level = 0; level < recorded->depth; level++) {
		const struct stack *expansion = expansion_find(resolver, recorded->frames[level]);

		memcpy(stack->frames + depth, expansion->frames, expansion->depth * sizeof(void *));
		depth += expansion->depth;
	}
	bucket->stack = stack;
}

void profile_resolve(struct profile *profile, const char *const *search_dirs, bool inlined)
{
	g_autoptr(GPtrArray) expansions =
		g_ptr_array_new_with_free_func((GDestroyNotify)stack_unref);
	struct resolver resolver = { profile, sources_new(search_dirs, true), inlined, expansions };

	for (unsigned at = 0; at < profile->buckets->len; at++)
		bucket_resolve(&resolver, profile->buckets->pdata[at]);
	profile->tally.sources = resolver.sources;
}

const struct source_line *profile_line(const struct profile *profile, const struct frame *frame)
{
	return g_hash_table_lookup(profile->lines, frame);
}
