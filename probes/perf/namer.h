/* Names the stacks of a stream of samples, at the cost of only the frames that have changed. */
#pragma once

#include "core/stacks/spaces.h"

struct namer;

struct namer *namer_new(struct spaces *spaces);
void namer_free(struct namer *namer);

/* The bytes of `raw` that are in use. A copy that short serves wherever a raw stack is read. */
static inline size_t raw_stack_size(const struct raw_stack *raw)
{
	return offsetof(struct raw_stack, frames) + raw->depth * sizeof(raw->frames[0]);
}

/*
 * Cuts off the outer frames that the thread's last stack had too, and returns their number. Each
 * stack must then be named, in the same order, though that may happen on another thread.
 */
uint32_t namer_trim(struct namer *namer, pid_t tid, struct raw_stack *raw);

/* Borrowed until the next call. */
const struct stack *namer_name(struct namer *namer, pid_t tid, const struct raw_stack *inner,
			       uint32_t shared);
