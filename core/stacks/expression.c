/* Evaluates expressions that libdw has parsed. There are no branches, so each one ends. */
#include "core/stacks/expression.h"

#include "core/stacks/rules.h"

#include <dwarf.h>

#define OPERANDS_MAX 16
#define OPERATIONS_MAX 256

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

static bool execute(struct machine *machine, const Dwarf_Op *operation)
{
	uint64_t top;

	switch (operation->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, operation->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, operation->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, operation->atom - DW_OP_breg0, operation->number);
	case DW_OP_bregx:
		return push_register(machine, operation->number, operation->number2);
	case DW_OP_regx:
		return push_register(machine, operation->number, 0);
	case DW_OP_call_frame_cfa:
		return push(machine, machine->cfa);
	case DW_OP_plus_uconst:
		return pop(machine, &top) && push(machine, top + operation->number);
	case DW_OP_deref:
		return dereference(machine);
	case DW_OP_drop:
		return pop(machine, &top);
	case DW_OP_dup:
		return machine->depth && push(machine, machine->operands[machine->depth - 1]);
	case DW_OP_stack_value:
		return true;
	default:
		return combine(machine, operation->atom);
	}
}

/* With `location`, the result is where the value is kept, unless the expression says otherwise. */
static bool evaluate(struct machine *machine, const Dwarf_Op *operations, size_t count,
		     bool location, uint64_t *value)
{
	machine->depth = 0;
	machine->failure = STACK_NO_RULES;
	if (!count || count > OPERATIONS_MAX)
		return false;
	for (size_t i = 0; i < count; i++)
		if (!execute(machine, &operations[i]))
			return false;

	uint8_t last = operations[count - 1].atom;

	if (location && last != DW_OP_stack_value && last != DW_OP_regx && !dereference(machine))
		return false;
	return pop(machine, value);
}

static bool recover(struct machine *machine, Dwarf_Frame *frame, int number,
		    struct registers *caller)
{
	Dwarf_Op room[3], *operations;
	size_t count;
	uint64_t value;

	machine->failure = STACK_NO_RULES;
	if (dwarf_frame_register(frame, number, room, &operations, &count) ||
	    !evaluate(machine, operations, count, true, &value))
		return false;
	caller->value[number] = value;
	caller->known |= 1U << number;
	return true;
}

bool expression_step(Dwarf_Frame *frame, struct registers *registers, struct stack_reader reader,
		     enum stack_end *end)
{
	struct machine machine = { registers, reader, .failure = STACK_NO_RULES };
	struct registers caller = *registers;
	Dwarf_Op *operations;
	size_t count;

	caller.known = 1U << REGISTER_SP;
	if (dwarf_frame_cfa(frame, &operations, &count) ||
	    !evaluate(&machine, operations, count, false, &machine.cfa) ||
	    !recover(&machine, frame, REGISTER_IP, &caller)) {
		*end = machine.failure;
		return false;
	}
	if (!recover(&machine, frame, REGISTER_SP, &caller))
		caller.value[REGISTER_SP] = machine.cfa;
	/* One that can't be recovered was never saved, or has been restored already. */
	for (size_t i = 0; i < SAVED_COUNT; i++)
		if (!recover(&machine, frame, saved_registers[i], &caller))
			caller.known |= registers->known & 1U << saved_registers[i];
	*registers = caller;
	return true;
}
