/* The x86-64 registers, in DWARF's numbering. Includes nothing, so that BPF programs share it. */
#pragma once

enum register_number {
	REGISTER_AX,
	REGISTER_DX,
	REGISTER_CX,
	REGISTER_BX,
	REGISTER_SI,
	REGISTER_DI,
	REGISTER_BP,
	REGISTER_SP,
	REGISTER_R8,
	REGISTER_R9,
	REGISTER_R10,
	REGISTER_R11,
	REGISTER_R12,
	REGISTER_R13,
	REGISTER_R14,
	REGISTER_R15,
	REGISTER_IP,
	REGISTER_COUNT
};

#define REGISTERS_ALL ((1U << REGISTER_COUNT) - 1)

struct registers {
	unsigned long long value[REGISTER_COUNT];
	unsigned int known; /* a bit for each valid value */
};

struct user_regs_struct;

/* From ptrace's and a core's layout, whose start is also the kernel's pt_regs. */
void registers_from_user(struct registers *registers, const struct user_regs_struct *user);
