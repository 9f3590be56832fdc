/* Goes on where rules or stack bytes end: along frame pointers, as far as they can be trusted. */
#include "core/stacks/walk.h"

#define FRAME_SIZE_MAX (8 << 20)

/*
 * Adds return addresses that somebody else found along frame pointers. With `proven`, it stops at
 * a function that keeps no frame pointer, since the address after that is not its caller's.
 */
static bool follow_addresses(struct walk *walk, const uint64_t *addresses, size_t count,
			     bool proven)
{
	enum stack_end short_end = proven ? STACK_COPY_ENDED : STACK_NO_RULES;

	for (size_t i = 0; i < count; i++) {
		uint64_t address = addresses[i] - 1;
		const struct region *region = walk_locate(walk, address);

		if (!region)
			return walk_stop(walk, proven ? STACK_BAD_FRAME : STACK_NO_RULES);
		if (!walk_push(walk, region->owner, address + region->bias))
			return false;

		struct rule rule = *walk_rule(walk, region, address);

		if (rule.kind == RULE_ENTRY)
			return walk_stop(walk, STACK_COMPLETE);
		if (rule.kind == RULE_SIGNAL)
			walk_mark_signal_frame(walk);
		if (proven && !rule.chained && !rule.go && rule.kind != RULE_NONE &&
		    rule.kind != RULE_GO_SWITCH && rule.kind != RULE_GO_SYSTEM)
			break;
	}
	return walk_stop(walk, short_end);
}

/*
 * Continues along the kernel's chain from the frame that `frame_pointer` points to. The chain has
 * only return addresses, so the kernel's walk is replayed in the copy to find the place.
 */
bool walk_follow_chain(struct walk *walk, uint64_t frame_pointer, enum stack_end otherwise)
{
	const struct unwind_input *input = walk->input;
	uint64_t link = input->registers.value[REGISTER_BP];

	for (size_t i = 1; i < input->chain_length; i++) {
		if (link == frame_pointer && walk_locate(walk, input->chain[i] - 1))
			return follow_addresses(walk, input->chain + i, input->chain_length - i,
						true);
		if (!stack_read(input, link, &link))
			break;
	}
	return walk_stop(walk, otherwise);
}

static const struct rule chained_rule = { .saved = { [SAVED_BP] = -2 }, .chained = true };

/* Whether the word at `address` returns into code; if so, `rule` is that code's. */
static bool holds_return_address(struct walk *walk, uint64_t address, struct rule *rule)
{
	uint64_t word;
	const struct region *region =
		stack_read(walk->input, address, &word) ? walk_locate(walk, word - 1) : NULL;

	if (region)
		*rule = *walk_rule(walk, region, word - 1);
	return region;
}

bool step_without_rules(struct walk *walk, bool generated)
{
	uint64_t bp, top;
	struct rule caller;

	if (!walk_register(walk, REGISTER_BP, &bp))
		return walk_stop(walk, STACK_NO_RULES);
	if (walk->interrupted) {
		/* Between a prologue's push and its move. */
		if (stack_read(walk->input, walk->sp, &top) && top == bp &&
		    holds_return_address(walk, walk->sp + 8, &caller))
			return step_to(walk, walk->sp + 16, &chained_rule);
		/* Perhaps a leaf called by code that uses the register for something else. */
		if (!generated && holds_return_address(walk, walk->sp, &caller) &&
		    caller.kind != RULE_NONE && !caller.chained)
			return walk_stop(walk, STACK_NO_RULES);
	}
	if (bp % 8 || bp - walk->sp > FRAME_SIZE_MAX)
		return walk_stop(walk, STACK_NO_RULES);
	if (!stack_read(walk->input, bp + 8, &top))
		return walk_follow_chain(walk, bp, STACK_COPY_ENDED);
	return walk_locate(walk, top - 1) ? step_to(walk, bp + 16, &chained_rule)
					  : walk_stop(walk, STACK_NO_RULES);
}

bool step_across_go_stacks(struct walk *walk, struct rule rule)
{
	const struct unwind_input *input = walk->input;
	uint64_t bp, word;
	bool known = walk_register(walk, REGISTER_BP, &bp);

	if (known && stack_read(input, bp + 8, &word))
		return step_to(walk, bp + 16, &chained_rule);
	if (rule.kind == RULE_GO_SYSTEM && input->goroutine_length && !walk->raw->signal_context)
		return follow_addresses(walk, input->goroutine, input->goroutine_length, true);
	return known ? walk_follow_chain(walk, bp, STACK_COPY_ENDED)
		     : walk_stop(walk, STACK_COPY_ENDED);
}

/* A call through a bad pointer has done nothing but push its return address. */
bool step_from_nowhere(struct walk *walk)
{
	struct rule caller;

	if (!walk->interrupted)
		return walk_stop(walk, STACK_BAD_FRAME);
	if (!walk_push(walk, walk->spaces->images.unknown_image, walk->ip))
		return false;
	return holds_return_address(walk, walk->sp, &caller)
		       ? step_to(walk, walk->sp + 8, &(struct rule){})
		       : walk_stop(walk, STACK_BAD_FRAME);
}

/* With no stack to read, or a 32-bit one, there is only the kernel's chain. */
void walk_take_chain(struct walk *walk)
{
	const struct unwind_input *input = walk->input;

	if (!input->chain_length && !(input->registers.known & 1U << REGISTER_IP))
		return;

	uint64_t ip = input->chain_length ? input->chain[0] : input->registers.value[REGISTER_IP];
	const struct region *region = walk_locate(walk, ip);

	if (walk_push(walk, region ? region->owner : walk->spaces->images.unknown_image,
		      region ? ip + region->bias : ip) &&
	    input->chain_length > 1)
		follow_addresses(walk, input->chain + 1, input->chain_length - 1, false);
}
