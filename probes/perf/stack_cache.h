/* Names each distinct raw stack once, within a fixed amount of memory. */
#pragma once

#include "core/stacks/spaces.h"

struct stack_cache;

struct stack_cache *stack_cache_new(struct spaces *spaces);
void stack_cache_free(struct stack_cache *cache);

/* The bytes of `raw` that are in use. A copy that short serves wherever a raw stack is read. */
static inline size_t raw_stack_size(const struct raw_stack *raw)
{
	return offsetof(struct raw_stack, frames) + raw->depth * sizeof(raw->frames[0]);
}

/* Borrowed until the next call. */
const struct stack *stack_cache_name(struct stack_cache *cache, const struct raw_stack *raw);
