/* The x86-64 registers, from the layouts that the kernel keeps them in. */
#include "core/stacks/registers.h"

#include <sys/user.h>

void registers_from_user(struct registers *registers, const struct user_regs_struct *user)
{
	*registers = (struct registers){
		.value = { user->rax, user->rdx, user->rcx, user->rbx, user->rsi, user->rdi,
			   user->rbp, user->rsp, user->r8, user->r9, user->r10, user->r11,
			   user->r12, user->r13, user->r14, user->r15, user->rip },
		.known = REGISTERS_ALL,
	};
}
