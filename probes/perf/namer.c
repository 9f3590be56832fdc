/* A thread's outer frames are mostly those of its last sample, so their names are carried over. */
#include "probes/perf/namer.h"

/* Threads that share a slot only save less. */
#define SLOTS 61

struct last_raw {
	uint32_t depth;
	struct raw_frame from_root[STACK_DEPTH_MAX];
};

struct namer {
	struct spaces *spaces;
	const struct stack *named[SLOTS];
	struct last_raw raw[SLOTS];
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
		stack_unref(namer->named[slot]);
	g_free(namer);
}

uint32_t namer_trim(struct namer *namer, pid_t tid, struct raw_stack *raw)
{
	struct last_raw *last = &namer->raw[(unsigned)tid % SLOTS];
	const struct raw_frame *end = raw->frames + raw->depth;
	uint32_t most = MIN(last->depth, raw->depth), shared = 0;

	while (shared < most && !memcmp(&last->from_root[shared], end - 1 - shared, sizeof(*end)))
		shared++;
	for (uint32_t level = shared; level < raw->depth; level++)
		last->from_root[level] = *(end - 1 - level);
	last->depth = raw->depth;
	raw->depth -= shared;
	return shared;
}

const struct stack *namer_name(struct namer *namer, pid_t tid, const struct raw_stack *inner,
			       uint32_t shared)
{
	const struct stack **last = &namer->named[(unsigned)tid % SLOTS];
	struct stack *stack = stack_new(inner->depth + shared, inner->end);

	raw_frames_name(namer->spaces, inner->frames, inner->depth, stack->frames);
	if (shared)
		memcpy(stack->frames + inner->depth, (*last)->frames + (*last)->depth - shared,
		       shared * sizeof(void *));
	stack_unref(*last);
	return *last = stack;
}
