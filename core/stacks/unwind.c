/* Walks a stack: a function of registers, stack bytes and mappings, and of nothing else. */
#include "core/stacks/expression.h"
#include "core/stacks/walk.h"

#include <sys/ucontext.h>

#define INNER_FRAMES_SIZE 512
#define CACHE_LINE_SIZE 64
#define RULES_CACHED_MAX 2048
#define USER_CODE_SEGMENT 0x33
#define SIGNAL_FRAME_SIZE_MAX 4096 /* up to its floating-point state */

bool walk_register(const struct walk *walk, enum register_number number, uint64_t *value)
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

static inline bool step_by_offset(struct walk *walk, const struct rule *rule)
{
	uint64_t base = walk->sp;

	if (rule->base != REGISTER_SP) {
		uint64_t value;

		if (!walk_register(walk, rule->base, &value))
			return walk_stop(walk, walk->base.known & 1U << rule->base
						       ? STACK_COPY_ENDED
						       : STACK_NOT_CAPTURED);
		base = value;
	}
	/* Only a frame that is found through another register can be on another stack. */
	if (rule->base == REGISTER_SP ? rule->offset <= 0 : base + rule->offset == walk->sp)
		return walk_stop(walk, STACK_BAD_FRAME);
	return step_to(walk, base + rule->offset, rule);
}

static bool step_by_expression(struct walk *walk, const struct cfi_row *row)
{
	struct registers registers = { .known = 1U << REGISTER_SP | 1U << REGISTER_IP };
	uint64_t value, ip = walk->ip, sp = walk->sp;

	for (int number = 0; number < REGISTER_IP; number++) {
		if (walk_register(walk, number, &value)) {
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
	return walk->ip != ip || walk->sp != sp || walk_stop(walk, STACK_BAD_FRAME);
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

	walk_mark_signal_frame(walk);
	for (int number = 0; number < REGISTER_COUNT; number++) {
		if (!context_read(walk, slots[number], &value))
			return walk_stop(walk, STACK_COPY_ENDED);
		walk->base.value[number] = value;
	}
	walk->base.known = REGISTERS_ALL;
	walk->raw->signal_context = walk->sp;
	return restart(walk, true);
}

/*
 * For where a trampoline has no rules: all of musl's, and glibc's after its system call. A context
 * holds the user's code segment, and points to the floating-point state just above itself.
 */
static bool is_at_signal_context(const struct walk *walk)
{
	uint64_t segments, floating_point;

	return context_read(walk, REG_CSGSFS, &segments) &&
	       (uint16_t)segments == USER_CODE_SEGMENT &&
	       context_read(walk, NGREG, &floating_point) && floating_point % 64 == 0 &&
	       floating_point - walk->sp - 8 * NGREG < SIGNAL_FRAME_SIZE_MAX;
}

static bool step_unusually(struct walk *walk, const struct region *region, struct rule rule)
{
	uint64_t result;

	switch (rule.kind) {
	case RULE_ENTRY:
		return walk_stop(walk, STACK_COMPLETE);
	case RULE_EXPRESSION:
		return step_by_expression(walk, rules_row(region->rules, rule));
	case RULE_SIGNAL:
		return step_over_signal(walk);
	case RULE_CLONE:
		return walk_register(walk, REGISTER_AX, &result) && !result
			       ? walk_stop(walk, STACK_COMPLETE)
			       : step_to(walk, walk->sp + 8, &rule);
	case RULE_GO_SWITCH:
	case RULE_GO_SYSTEM:
		return step_across_go_stacks(walk, rule);
	default:
		return is_at_signal_context(walk)
			       ? step_over_signal(walk)
			       : step_without_rules(walk, region->owner->kind == IMAGE_JIT);
	}
}

/*
 * A large program's rules are not in the processor's cache, and each leads to the next. So those of
 * every word near the top of the stack that could be a return address are fetched together.
 */
static void rules_prefetch(const struct walk *walk, const struct region *region)
{
	const struct rules *rules = region->rules;
	uint64_t word;

	for (size_t at = 0;
	     at < INNER_FRAMES_SIZE && copy_read(&walk->input->copies[0], walk->sp + at, &word);
	     at += sizeof(word)) {
		bool inside = word - region->start < region->end - region->start;

		__builtin_prefetch(
			&rules->cache[rules_slot(rules, word - 1 + region->bias) * inside]);
	}
}

/* Adds the current frame and moves to its caller. False when the stack has ended. */
static inline bool step(struct walk *walk)
{
	/* A call that never returns may be the last instruction of its function. */
	uint64_t address = walk->ip - !walk->interrupted;
	const struct region *region = walk_locate(walk, address);

	if (!region)
		return step_from_nowhere(walk);
	if (!walk_push(walk, region->owner, address + region->bias))
		return false;
	if (!walk->prefetched && region->rules && region->rules->count > RULES_CACHED_MAX) {
		walk->prefetched = true;
		rules_prefetch(walk, region);
	}

	const struct rule *rule = walk_rule(walk, region, address);

	return rule->kind == RULE_OFFSET ? step_by_offset(walk, rule)
					 : step_unusually(walk, region, *rule);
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
		if (!walk_push(&walk, spaces->images.kernel_image, input->kernel[i] - (i > 0)))
			return;
	if (input->compat || (input->registers.known & needed) != needed) {
		walk_take_chain(&walk);
		return;
	}
	restart(&walk, true);
	while (step(&walk))
		;
	spaces->step_count = walk.step_count;
}
