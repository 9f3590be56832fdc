/* A thread's outer frames are mostly those of its last sample, so their names are carried over. */
#include "probes/perf/namer.h"

/* Threads that share a slot only save less. */
#define SLOTS 61

struct last_stack {
	const struct stack *named;
	struct raw_frame from_root[STACK_DEPTH_MAX];
};

struct namer {
	struct spaces *spaces;
	struct last_stack last[SLOTS];
};

struct namer *namer_new(struct spaces *spaces)
{
	struct namer *namer = g_new0(struct namer, 1);

	namer->spaces = spaces;
	return namer;
}

void namer_free(struct namer *namer)
{
	for (size_t slot = 0; slot < SLOTS; slot++)
		stack_unref(namer->last[slot].named);
	g_free(namer);
}

/* Returns how many of the outer frames were there already. */
static uint32_t frames_replace(struct last_stack *last, const struct raw_stack *raw)
{
	const struct raw_frame *end = raw->frames + raw->depth;
	uint32_t most = last->named ? MIN(last->named->depth, raw->depth) : 0;
	uint32_t shared = 0;

	while (shared < most && !memcmp(&last->from_root[shared], end - 1 - shared, sizeof(*end)))
		shared++;
	for (uint32_t level = shared; level < raw->depth; level++)
		last->from_root[level] = *(end - 1 - level);
	return shared;
}

const struct stack *namer_name(struct namer *namer, pid_t tid, const struct raw_stack *raw)
{
	struct last_stack *last = &namer->last[(unsigned)tid % SLOTS];
	uint32_t shared = frames_replace(last, raw), changed = raw->depth - shared;
	const struct stack *inner = raw_stack_name(namer->spaces, raw->frames, changed, raw->end);
	struct stack *stack = stack_new(raw->depth, raw->end);

	memcpy(stack->frames, inner->frames, changed * sizeof(void *));
	if (shared)
		memcpy(stack->frames + changed, last->named->frames + last->named->depth - shared,
		       shared * sizeof(void *));
	stack_unref(inner);
	stack_unref(last->named);
	return last->named = stack;
}
