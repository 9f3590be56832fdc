/* One stack being walked: what unwind.c and frame_pointers.c share. Steps return false at its end.
 */
#pragma once

#include "core/stacks/space.h"

struct walk {
	struct spaces *spaces;
	struct space *space;
	const struct unwind_input *input;
	struct raw_stack *raw;
	const struct region *region; /* of the last address looked up */
	uint64_t ip;
	uint64_t sp;
	bool interrupted; /* `ip` is the next instruction to run, and not a return address */
	bool prefetched;

	struct registers base; /* as they were before the steps */
	size_t step_count;
	struct step *steps;
};

/* Ends the walk. */
static inline bool walk_stop(struct walk *walk, enum stack_end end)
{
	walk->raw->end = end;
	return false;
}

static inline bool copy_read(const struct stack_copy *copy, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - copy->address;

	if (copy->size < sizeof(*word) || offset > copy->size - sizeof(*word))
		return false;
	memcpy(word, (const char *)copy->bytes + offset, sizeof(*word));
	return true;
}

static inline bool stack_read(const void *context, uint64_t address, uint64_t *word)
{
	const struct unwind_input *input = context;

	return copy_read(&input->copies[0], address, word) ||
	       copy_read(&input->copies[1], address, word) ||
	       (input->read && input->read(input->read_context, address, word, sizeof(*word)));
}

static inline const struct region *walk_locate(struct walk *walk, uint64_t address)
{
	const struct region *region = walk->region;

	if (!region || address < region->start || address >= region->end)
		region = walk->region = space_region(walk->spaces, walk->space, address);
	return region;
}

static inline const struct rule *walk_rule(const struct walk *walk, const struct region *region,
					   uint64_t address)
{
	static const struct rule none = { .kind = RULE_NONE };

	return region->rules && !walk->input->compat
		       ? rules_find(region->rules, address + region->bias)
		       : &none;
}

static inline bool walk_push(struct walk *walk, struct image *image, uint64_t offset)
{
	struct raw_stack *raw = walk->raw;

	if (raw->depth == STACK_DEPTH_MAX)
		return walk_stop(walk, STACK_TOO_DEEP);
	raw->frames[raw->depth++] = (struct raw_frame){ image, offset };
	return true;
}

static inline void walk_mark_signal_frame(struct walk *walk)
{
	walk->raw->frames[walk->raw->depth - 1].offset |= MARK_SIGNAL_FRAME;
}

/* A register's value in the current frame; not for the stack and instruction pointers. */
bool walk_register(const struct walk *walk, enum register_number number, uint64_t *value);

bool walk_follow_chain(struct walk *walk, uint64_t frame_pointer, enum stack_end otherwise);
bool step_without_rules(struct walk *walk, bool generated);
bool step_across_go_stacks(struct walk *walk, struct rule rule);
bool step_from_nowhere(struct walk *walk);
void walk_take_chain(struct walk *walk);

static inline bool step_to(struct walk *walk, uint64_t cfa, const struct rule *rule)
{
	if (!stack_read(walk->input, cfa - 8, &walk->ip))
		return rule->chained ? walk_follow_chain(walk, cfa - 16, STACK_COPY_ENDED)
				     : walk_stop(walk, STACK_COPY_ENDED);
	walk->steps[walk->step_count++] = (struct step){ cfa, *rule };
	walk->sp = cfa;
	walk->interrupted = rule->injected;
	return true;
}
