/* Runs a function's call frame instructions (DWARF 5, 6.4.2) up to one address. */
#include "core/stacks/cfi.h"

#include <dwarf.h>

#define REMEMBERED_MAX 8

/* Three instructions keep their first operand in the low bits of the opcode. */
#define PACKED_OPERAND 0x3f

struct run {
	const struct cfi_function *function;
	struct span program;
	uint64_t location;
	uint64_t last_location;
	struct cfi_row *row;
	struct cfi_row initial;
	size_t remembered_count;
	struct cfi_row remembered[REMEMBERED_MAX];
};

/* Rules for vector and other registers lead to no caller, and are dropped. */
static bool set(struct run *run, uint64_t number, struct place place)
{
	if (number < REGISTER_COUNT)
		run->row->registers[number] = place;
	return true;
}

static struct place offset_place(struct run *run, enum place_kind kind, uint64_t units)
{
	return (struct place){ kind, .offset = units * run->function->data_unit };
}

static struct place register_place(uint64_t number, uint64_t offset)
{
	return (struct place){ PLACE_IS_REGISTER, MIN(number, REGISTER_COUNT), .offset = offset };
}

static struct place take_expression(struct run *run, enum place_kind kind)
{
	struct span code = span_take(&run->program, span_take_uleb(&run->program));

	return (struct place){ kind, .expression_size = code.size, .expression = code.bytes };
}

static bool advance(struct run *run, uint64_t units)
{
	run->last_location = run->location;
	run->location += units * run->function->code_unit;
	return true;
}

static bool execute_on_register(struct run *run, uint8_t opcode, uint64_t number)
{
	struct span *program = &run->program;

	switch (opcode) {
	case DW_CFA_offset_extended:
		return set(run, number,
			   offset_place(run, PLACE_AT_OFFSET, span_take_uleb(program)));
	case DW_CFA_offset_extended_sf:
		return set(run, number,
			   offset_place(run, PLACE_AT_OFFSET, span_take_sleb(program)));
	case DW_CFA_val_offset:
		return set(run, number,
			   offset_place(run, PLACE_IS_OFFSET, span_take_uleb(program)));
	case DW_CFA_val_offset_sf:
		return set(run, number,
			   offset_place(run, PLACE_IS_OFFSET, span_take_sleb(program)));
	case DW_CFA_restore_extended:
		return set(run, number, run->initial.registers[number % REGISTER_COUNT]);
	case DW_CFA_undefined:
		return set(run, number, (struct place){ PLACE_UNDEFINED });
	case DW_CFA_same_value:
		return set(run, number, (struct place){ PLACE_UNCHANGED });
	case DW_CFA_register:
		return set(run, number, register_place(span_take_uleb(program), 0));
	case DW_CFA_expression:
		return set(run, number, take_expression(run, PLACE_AT_EXPRESSION));
	case DW_CFA_val_expression:
		return set(run, number, take_expression(run, PLACE_IS_EXPRESSION));
	case DW_CFA_def_cfa:
		run->row->cfa = register_place(number, span_take_uleb(program));
		return true;
	case DW_CFA_def_cfa_sf:
		run->row->cfa =
			register_place(number, span_take_sleb(program) * run->function->data_unit);
		return true;
	case DW_CFA_def_cfa_register:
		run->row->cfa = register_place(number, run->row->cfa.offset);
		return true;
	default:
		return false;
	}
}

static bool set_cfa_offset(struct run *run, uint64_t offset)
{
	run->row->cfa.offset = offset;
	return true;
}

static bool execute(struct run *run, uint8_t opcode)
{
	struct span *program = &run->program;
	uint64_t offset;

	switch (opcode) {
	case DW_CFA_advance_loc ... DW_CFA_advance_loc + PACKED_OPERAND:
		return advance(run, opcode & PACKED_OPERAND);
	case DW_CFA_offset ... DW_CFA_offset + PACKED_OPERAND:
		return execute_on_register(run, DW_CFA_offset_extended, opcode & PACKED_OPERAND);
	case DW_CFA_restore ... DW_CFA_restore + PACKED_OPERAND:
		return execute_on_register(run, DW_CFA_restore_extended, opcode & PACKED_OPERAND);
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		return advance(run,
			       span_take_unsigned(program, 1 << (opcode - DW_CFA_advance_loc1)));
	case DW_CFA_def_cfa_offset:
		return set_cfa_offset(run, span_take_uleb(program));
	case DW_CFA_def_cfa_offset_sf:
		return set_cfa_offset(run, span_take_sleb(program) * run->function->data_unit);
	case DW_CFA_def_cfa_expression:
		/* As in libgcc, the offset stays, for assembly that later names only a register. */
		offset = run->row->cfa.offset;
		run->row->cfa = take_expression(run, PLACE_IS_EXPRESSION);
		return set_cfa_offset(run, offset);
	case DW_CFA_remember_state:
		if (run->remembered_count == REMEMBERED_MAX)
			return false;
		run->remembered[run->remembered_count++] = *run->row;
		return true;
	case DW_CFA_restore_state:
		if (!run->remembered_count)
			return false;
		*run->row = run->remembered[--run->remembered_count];
		return true;
	case DW_CFA_GNU_args_size:
		span_take_uleb(program);
		return true;
	case DW_CFA_nop:
		return true;
	default:
		return execute_on_register(run, opcode, span_take_uleb(program));
	}
}

static bool run_until(struct run *run, struct span program, uint64_t address)
{
	for (run->program = program; run->program.size && run->location <= address;)
		if (!execute(run, span_take_unsigned(&run->program, 1)))
			return false;
	return true;
}

bool cfi_run(const struct cfi_function *function, uint64_t address, struct cfi_row *row)
{
	struct run run; /* the remembered rows are too large to clear */

	*row = (struct cfi_row){ .signal_frame = function->signal_frame };
	run.function = function;
	run.location = run.last_location = function->start;
	run.row = row;
	run.initial = *row;
	run.remembered_count = 0;
	if (!run_until(&run, function->common_program, address))
		return false;
	run.initial = *row;
	if (!run_until(&run, function->program, address))
		return false;
	row->start = run.location > address ? run.last_location : run.location;
	row->end = MIN(run.location > address ? run.location : UINT64_MAX,
		       function->start + function->size);
	return row->cfa.kind != PLACE_UNCHANGED;
}
