/* Evaluates a row of rules. Branches in expressions are not followed, so each one ends. */
#include "core/stacks/expression.h"

#include "core/stacks/rules.h"

#include <dwarf.h>

#define OPERANDS_MAX 16
#define EXPRESSION_SIZE_MAX 256

struct machine {
	const struct registers *registers;
	struct stack_reader reader;
	uint64_t cfa;
	uint64_t operands[OPERANDS_MAX];
	size_t depth;
	enum stack_end failure;
};

static bool push(struct machine *machine, uint64_t value)
{
	if (machine->depth == OPERANDS_MAX)
		return false;
	machine->operands[machine->depth++] = value;
	return true;
}

static bool pop(struct machine *machine, uint64_t *value)
{
	if (!machine->depth)
		return false;
	*value = machine->operands[--machine->depth];
	return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	if (number < REGISTER_COUNT && machine->registers->known & 1U << number)
		return push(machine, machine->registers->value[number] + offset);
	machine->failure = STACK_NOT_CAPTURED;
	return false;
}

static bool dereference(struct machine *machine)
{
	uint64_t address, word;

	if (!pop(machine, &address))
		return false;
	if (machine->reader.read(machine->reader.context, address, &word))
		return push(machine, word);
	machine->failure = STACK_COPY_ENDED;
	return false;
}

static bool combine(struct machine *machine, uint8_t operator)
{
	uint64_t left, right;

	if (!pop(machine, &right) || !pop(machine, &left))
		return false;
	switch (operator) {
	case DW_OP_plus:
		return push(machine, left + right);
	case DW_OP_minus:
		return push(machine, left - right);
	case DW_OP_mul:
		return push(machine, left * right);
	case DW_OP_and:
		return push(machine, left & right);
	case DW_OP_or:
		return push(machine, left | right);
	case DW_OP_shl:
		return push(machine, right < 64 ? left << right : 0);
	case DW_OP_shr:
		return push(machine, right < 64 ? left >> right : 0);
	case DW_OP_ge:
		return push(machine, (int64_t)left >= (int64_t)right);
	case DW_OP_lt:
		return push(machine, (int64_t)left < (int64_t)right);
	default:
		return false;
	}
}

static bool execute(struct machine *machine, struct span *code)
{
	uint8_t opcode = span_take_unsigned(code, 1);
	uint64_t top;

	switch (opcode) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, opcode - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_const8s: /* unsigned and signed in turn, for each size */
		top = 1 << (opcode - DW_OP_const1u) / 2;
		return push(machine, opcode & 1 ? (uint64_t)span_take_signed(code, top)
						: span_take_unsigned(code, top));
	case DW_OP_constu:
	case DW_OP_consts:
		return push(machine, span_take_leb(code, opcode == DW_OP_consts));
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, opcode - DW_OP_breg0, span_take_sleb(code));
	case DW_OP_plus_uconst:
		return pop(machine, &top) && push(machine, top + span_take_uleb(code));
	case DW_OP_deref:
		return dereference(machine);
	case DW_OP_drop:
		return pop(machine, &top);
	case DW_OP_dup:
		return machine->depth && push(machine, machine->operands[machine->depth - 1]);
	default:
		return combine(machine, opcode);
	}
}

static bool run(struct machine *machine, const struct place *place)
{
	struct span code = { place->expression, place->expression_size };

	if (code.size > EXPRESSION_SIZE_MAX)
		return false;
	push(machine, machine->cfa);
	while (code.size)
		if (!execute(machine, &code))
			return false;
	return true;
}

static bool evaluate(struct machine *machine, const struct place *place, uint64_t *value)
{
	bool stored = place->kind == PLACE_AT_OFFSET || place->kind == PLACE_AT_EXPRESSION;
	bool found = false;

	machine->depth = 0;
	machine->failure = STACK_NO_RULES;
	if (place->kind == PLACE_AT_OFFSET || place->kind == PLACE_IS_OFFSET)
		found = push(machine, machine->cfa + place->offset);
	else if (place->kind == PLACE_AT_EXPRESSION || place->kind == PLACE_IS_EXPRESSION)
		found = run(machine, place);
	else if (place->kind == PLACE_IS_REGISTER)
		found = push_register(machine, place->number, place->offset);
	return found && (!stored || dereference(machine)) && pop(machine, value);
}

static bool recover(struct machine *machine, const struct cfi_row *row, int number,
		    struct registers *caller)
{
	uint64_t value;

	if (!evaluate(machine, &row->registers[number], &value))
		return false;
	caller->value[number] = value;
	caller->known |= 1U << number;
	return true;
}

bool expression_step(const struct cfi_row *row, struct registers *registers,
		     struct stack_reader reader, enum stack_end *end)
{
	struct machine machine = { registers, reader };
	struct registers caller = *registers;

	caller.known = 1U << REGISTER_SP;
	if (!evaluate(&machine, &row->cfa, &machine.cfa) ||
	    !recover(&machine, row, REGISTER_IP, &caller)) {
		*end = machine.failure;
		return false;
	}
	if (!recover(&machine, row, REGISTER_SP, &caller))
		caller.value[REGISTER_SP] = machine.cfa;
	/* One that can't be recovered was never saved, or has been restored already. */
	for (size_t i = 0; i < SAVED_COUNT; i++)
		if (!recover(&machine, row, saved_registers[i], &caller))
			caller.known |= registers->known & 1U << saved_registers[i];
	*registers = caller;
	return true;
}
