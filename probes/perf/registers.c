/* Translates perf's numbering of the x86-64 registers to DWARF's. */
#include "probes/perf/registers.h"

#include <asm/perf_regs.h>

#define SEGMENTS_AND_FLAGS ((1ULL << PERF_REG_X86_R8) - (1ULL << PERF_REG_X86_FLAGS))
#define GENERAL_REGISTERS (((1ULL << PERF_REG_X86_64_MAX) - 1) & ~SEGMENTS_AND_FLAGS)

static const uint8_t dwarf_numbers[PERF_REG_X86_64_MAX] = {
	[PERF_REG_X86_AX] = REGISTER_AX,   [PERF_REG_X86_BX] = REGISTER_BX,
	[PERF_REG_X86_CX] = REGISTER_CX,   [PERF_REG_X86_DX] = REGISTER_DX,
	[PERF_REG_X86_SI] = REGISTER_SI,   [PERF_REG_X86_DI] = REGISTER_DI,
	[PERF_REG_X86_BP] = REGISTER_BP,   [PERF_REG_X86_SP] = REGISTER_SP,
	[PERF_REG_X86_IP] = REGISTER_IP,   [PERF_REG_X86_R8] = REGISTER_R8,
	[PERF_REG_X86_R9] = REGISTER_R9,   [PERF_REG_X86_R10] = REGISTER_R10,
	[PERF_REG_X86_R11] = REGISTER_R11, [PERF_REG_X86_R12] = REGISTER_R12,
	[PERF_REG_X86_R13] = REGISTER_R13, [PERF_REG_X86_R14] = REGISTER_R14,
	[PERF_REG_X86_R15] = REGISTER_R15,
};

uint64_t perf_registers_wanted(void)
{
	return GENERAL_REGISTERS;
}

void perf_registers_decode(struct registers *registers, uint64_t mask, const uint64_t *values)
{
	unsigned known = 0;

	for (; mask; mask &= mask - 1, values++) {
		int bit = __builtin_ctzll(mask);

		if (GENERAL_REGISTERS & (1ULL << bit)) {
			registers->value[dwarf_numbers[bit]] = *values;
			known |= 1U << dwarf_numbers[bit];
		}
	}
	registers->known = known;
}
