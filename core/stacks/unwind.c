/* Walks a stack: a function of registers, stack bytes and mappings, and of nothing else. */
#include "core/stacks/expression.h"
#include "core/stacks/space.h"

#include <sys/ucontext.h>

#define FRAME_SIZE_MAX (8 << 20)
#define INNER_FRAMES_SIZE 512
#define CACHE_LINE_SIZE 64
#define USER_CODE_SEGMENT 0x33
#define SIGNAL_FRAME_SIZE_MAX 4096 /* up to its floating-point state */

struct walk {
	struct spaces *spaces;
	struct space *space;
	const struct unwind_input *input;
	struct raw_stack *raw;
	const struct region *region; /* of the last address looked up */
	uint64_t ip;
	uint64_t sp;
	bool interrupted; /* `ip` is the next instruction to run, and not a return address */

	struct registers base; /* as they were before the steps */
	size_t step_count;
	struct step *steps;
};

/* Ends the walk. */
static bool stop(struct walk *walk, enum stack_end end)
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

static bool register_read(const struct walk *walk, enum register_number number, uint64_t *value)
{
	size_t saved = 0;

	while (saved < SAVED_COUNT && saved_registers[saved] != number)
		saved++;
	if (saved == SAVED_COUNT && walk->step_count)
		return false;
	for (size_t i = walk->step_count; i--;) {
		const struct step *step = &walk->steps[i];
		uint64_t address = step->cfa + step->rule.saved[saved] * 8;

		if (!step->rule.saved[saved])
			continue;
		if (stack_read(walk->input, address, value))
			return true;
		/* In an epilogue, the rules still point to a slot that has been popped. */
		if (address >= walk->base.value[REGISTER_SP])
			return false;
	}
	*value = walk->base.value[number];
	return walk->base.known & 1U << number;
}

/* Goes on from the registers in `base`. */
static bool restart(struct walk *walk, bool interrupted)
{
	walk->ip = walk->base.value[REGISTER_IP];
	walk->sp = walk->base.value[REGISTER_SP];
	walk->interrupted = interrupted;
	walk->step_count = 0;
	return true;
}

static inline const struct region *locate(struct walk *walk, uint64_t address)
{
	const struct region *region = walk->region;

	if (!region || address < region->start || address >= region->end)
		region = walk->region = space_region(walk->spaces, walk->space, address);
	return region;
}

static inline const struct rule *rule_at(const struct walk *walk, const struct region *region,
					 uint64_t address)
{
	static const struct rule none = { .kind = RULE_NONE };

	return region->rules && !walk->input->compat
		       ? rules_find(region->rules, address + region->bias)
		       : &none;
}

static inline bool push(struct walk *walk, struct image *image, uint64_t offset)
{
	struct raw_stack *raw = walk->raw;

	if (raw->depth == STACK_DEPTH_MAX)
		return stop(walk, STACK_TOO_DEEP);
	raw->frames[raw->depth++] = (struct raw_frame){ image, offset };
	return true;
}

static void mark_signal_frame(struct walk *walk)
{
	walk->raw->frames[walk->raw->depth - 1].offset |= MARK_SIGNAL_FRAME;
}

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
		const struct region *region = locate(walk, address);

		if (!region)
			return stop(walk, proven ? STACK_BAD_FRAME : STACK_NO_RULES);
		if (!push(walk, region->owner, address + region->bias))
			return false;

		struct rule rule = *rule_at(walk, region, address);

		if (rule.kind == RULE_ENTRY)
			return stop(walk, STACK_COMPLETE);
		if (rule.kind == RULE_SIGNAL)
			mark_signal_frame(walk);
		if (proven && !rule.chained && rule.kind != RULE_NONE &&
		    rule.kind != RULE_GO_SWITCH && rule.kind != RULE_GO_SYSTEM)
			break;
	}
	return stop(walk, short_end);
}

/*
 * Continues along the kernel's chain from the frame that `frame_pointer` points to. The chain has
 * only return addresses, so the kernel's walk is replayed in the copy to find the place.
 */
static bool follow_chain(struct walk *walk, uint64_t frame_pointer, enum stack_end otherwise)
{
	const struct unwind_input *input = walk->input;
	uint64_t link = input->registers.value[REGISTER_BP];

	for (size_t i = 1; i < input->chain_length; i++) {
		if (link == frame_pointer && locate(walk, input->chain[i] - 1))
			return follow_addresses(walk, input->chain + i, input->chain_length - i,
						true);
		if (!stack_read(input, link, &link))
			break;
	}
	return stop(walk, otherwise);
}

static inline bool step_to(struct walk *walk, uint64_t cfa, const struct rule *rule)
{
	if (!stack_read(walk->input, cfa - 8, &walk->ip))
		return rule->chained ? follow_chain(walk, cfa - 16, STACK_COPY_ENDED)
				     : stop(walk, STACK_COPY_ENDED);
	walk->steps[walk->step_count++] = (struct step){ cfa, *rule };
	walk->sp = cfa;
	walk->interrupted = rule->injected;
	return true;
}

static inline bool step_by_offset(struct walk *walk, const struct rule *rule)
{
	uint64_t base = walk->sp;

	if (rule->base != REGISTER_SP) {
		uint64_t value;

		if (!register_read(walk, rule->base, &value))
			return stop(walk, walk->base.known & 1U << rule->base ? STACK_COPY_ENDED
									      : STACK_NOT_CAPTURED);
		base = value;
	}
	/* Only a frame that is found through another register can be on another stack. */
	if (rule->base == REGISTER_SP ? rule->offset <= 0 : base + rule->offset == walk->sp)
		return stop(walk, STACK_BAD_FRAME);
	return step_to(walk, base + rule->offset, rule);
}

static bool step_by_expression(struct walk *walk, const struct cfi_row *row)
{
	struct registers registers = { .known = 1U << REGISTER_SP | 1U << REGISTER_IP };
	uint64_t value, ip = walk->ip, sp = walk->sp;

	for (int number = 0; number < REGISTER_IP; number++) {
		if (register_read(walk, number, &value)) {
			registers.value[number] = value;
			registers.known |= 1U << number;
		}
	}
	registers.value[REGISTER_SP] = sp;
	registers.value[REGISTER_IP] = ip;
	if (!expression_step(row, &registers, (struct stack_reader){ stack_read, walk->input },
			     &walk->raw->end))
		return false;
	walk->base = registers;
	restart(walk, false);
	return walk->ip != ip || walk->sp != sp || stop(walk, STACK_BAD_FRAME);
}

/* A handler returns to the trampoline with the stack pointer at the kernel's ucontext. */
static bool context_read(const struct walk *walk, int slot, uint64_t *value)
{
	return stack_read(walk->input, walk->sp + offsetof(ucontext_t, uc_mcontext) + 8 * slot,
			  value);
}

static bool step_over_signal(struct walk *walk)
{
	static const int slots[REGISTER_COUNT] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};
	uint64_t value;

	mark_signal_frame(walk);
	for (int number = 0; number < REGISTER_COUNT; number++) {
		if (!context_read(walk, slots[number], &value))
			return stop(walk, STACK_COPY_ENDED);
		walk->base.value[number] = value;
	}
	walk->base.known = REGISTERS_ALL;
	walk->raw->signal_context = walk->sp;
	return restart(walk, true);
}

/* For trampolines without rules, such as musl's: the context points to its own last part. */
static bool is_at_signal_context(const struct walk *walk)
{
	uint64_t segments, floating_point;

	return context_read(walk, REG_CSGSFS, &segments) &&
	       (uint16_t)segments == USER_CODE_SEGMENT &&
	       context_read(walk, NGREG, &floating_point) && floating_point % 64 == 0 &&
	       floating_point - walk->sp - 8 * NGREG < SIGNAL_FRAME_SIZE_MAX;
}

static const struct rule chained_rule = { .saved = { [SAVED_BP] = -2 }, .chained = true };

/* Whether the word at `address` returns into code; if so, `rule` is that code's. */
static bool holds_return_address(struct walk *walk, uint64_t address, struct rule *rule)
{
	uint64_t word;
	const struct region *region =
		stack_read(walk->input, address, &word) ? locate(walk, word - 1) : NULL;

	if (region)
		*rule = *rule_at(walk, region, word - 1);
	return region;
}

static bool step_without_rules(struct walk *walk, bool generated)
{
	uint64_t bp, top;
	struct rule caller;

	if (!walk->interrupted && is_at_signal_context(walk))
		return step_over_signal(walk);
	if (!register_read(walk, REGISTER_BP, &bp))
		return stop(walk, STACK_NO_RULES);
	if (walk->interrupted) {
		/* Between a prologue's push and its move. */
		if (stack_read(walk->input, walk->sp, &top) && top == bp &&
		    holds_return_address(walk, walk->sp + 8, &caller))
			return step_to(walk, walk->sp + 16, &chained_rule);
		/* Perhaps a leaf called by code that uses the register for something else. */
		if (!generated && holds_return_address(walk, walk->sp, &caller) &&
		    caller.kind != RULE_NONE && !caller.chained)
			return stop(walk, STACK_NO_RULES);
	}
	if (bp % 8 || bp - walk->sp > FRAME_SIZE_MAX)
		return stop(walk, STACK_NO_RULES);
	if (!stack_read(walk->input, bp + 8, &top))
		return follow_chain(walk, bp, STACK_COPY_ENDED);
	return locate(walk, top - 1) ? step_to(walk, bp + 16, &chained_rule)
				     : stop(walk, STACK_NO_RULES);
}

static bool step_across_go_stacks(struct walk *walk, struct rule rule)
{
	const struct unwind_input *input = walk->input;
	uint64_t bp, word;
	bool known = register_read(walk, REGISTER_BP, &bp);

	if (known && stack_read(input, bp + 8, &word))
		return step_to(walk, bp + 16, &chained_rule);
	if (rule.kind == RULE_GO_SYSTEM && input->goroutine_length && !walk->raw->signal_context)
		return follow_addresses(walk, input->goroutine, input->goroutine_length, true);
	return known ? follow_chain(walk, bp, STACK_COPY_ENDED) : stop(walk, STACK_COPY_ENDED);
}

/* A call through a bad pointer has done nothing but push its return address. */
static bool step_from_nowhere(struct walk *walk)
{
	struct rule caller;

	if (!walk->interrupted)
		return stop(walk, STACK_BAD_FRAME);
	if (!push(walk, walk->spaces->images.unknown_image, walk->ip))
		return false;
	return holds_return_address(walk, walk->sp, &caller)
		       ? step_to(walk, walk->sp + 8, &(struct rule){})
		       : stop(walk, STACK_BAD_FRAME);
}

static bool step_unusually(struct walk *walk, const struct region *region, struct rule rule)
{
	uint64_t result;

	switch (rule.kind) {
	case RULE_ENTRY:
		return stop(walk, STACK_COMPLETE);
	case RULE_EXPRESSION:
		return step_by_expression(walk, rules_row(region->rules, rule));
	case RULE_SIGNAL:
		return step_over_signal(walk);
	case RULE_CLONE:
		return register_read(walk, REGISTER_AX, &result) && !result
			       ? stop(walk, STACK_COMPLETE)
			       : step_to(walk, walk->sp + 8, &rule);
	case RULE_GO_SWITCH:
	case RULE_GO_SYSTEM:
		return step_across_go_stacks(walk, rule);
	default:
		return step_without_rules(walk, region->owner->kind == IMAGE_JIT);
	}
}

/* Adds the current frame and moves to its caller. False when the stack has ended. */
static inline bool step(struct walk *walk)
{
	/* A call that never returns may be the last instruction of its function. */
	uint64_t address = walk->ip - !walk->interrupted;
	const struct region *region = locate(walk, address);

	if (!region)
		return step_from_nowhere(walk);
	if (!push(walk, region->owner, address + region->bias))
		return false;

	const struct rule *rule = rule_at(walk, region, address);

	return rule->kind == RULE_OFFSET ? step_by_offset(walk, rule)
					 : step_unusually(walk, region, *rule);
}

/* With no stack to read, or a 32-bit one, there is only the kernel's chain. */
static void take_chain(struct walk *walk)
{
	const struct unwind_input *input = walk->input;

	if (!input->chain_length && !(input->registers.known & 1U << REGISTER_IP))
		return;

	uint64_t ip = input->chain_length ? input->chain[0] : input->registers.value[REGISTER_IP];
	const struct region *region = locate(walk, ip);

	if (push(walk, region ? region->owner : walk->spaces->images.unknown_image,
		 region ? ip + region->bias : ip) &&
	    input->chain_length > 1)
		follow_addresses(walk, input->chain + 1, input->chain_length - 1, false);
}

/*
 * A copy is rarely in the processor's cache, and each read of it depends on the one before. But a
 * thread's outer frames are mostly where they were at its last sample.
 */
static void prefetch(const struct spaces *spaces, const struct stack_copy *copy)
{
	for (size_t at = 0; at < MIN(copy->size, INNER_FRAMES_SIZE); at += CACHE_LINE_SIZE)
		__builtin_prefetch((const char *)copy->bytes + at);
	for (size_t i = 0; i < spaces->step_count; i++) {
		uint64_t at = spaces->steps[i].cfa - 8 - copy->address;

		if (at < copy->size)
			__builtin_prefetch((const char *)copy->bytes + at);
	}
}

void spaces_unwind(struct spaces *spaces, pid_t pid, const struct unwind_input *input,
		   struct raw_stack *raw)
{
	const unsigned needed = 1U << REGISTER_IP | 1U << REGISTER_SP;
	struct walk walk = { spaces, space_find(spaces, pid), input, raw, .steps = spaces->steps };

	prefetch(spaces, &input->copies[0]);

	walk.base = input->registers;
	raw->depth = 0;
	raw->signal_context = 0;
	raw->end = STACK_NOT_CAPTURED;

	for (size_t i = 0; i < input->kernel_length; i++)
		if (!push(&walk, spaces->images.kernel_image, input->kernel[i] - (i > 0)))
			return;
	if (input->compat || (input->registers.known & needed) != needed) {
		take_chain(&walk);
		return;
	}
	restart(&walk, true);
	while (step(&walk))
		;
	spaces->step_count = walk.step_count;
}
