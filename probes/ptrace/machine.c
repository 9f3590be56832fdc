/* A stopped thread's registers and memory, on x86-64. */
#include "probes/ptrace/machine.h"

#include "probes/calls.h"

#include <errno.h>
#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#define COMPAT_CODE_SEGMENT 0x23
#define INSTRUCTION_INT_80 0x80cd
#define PEEK_MAX 8192

#define REGISTER_WRITE(tid, name, value) \
	ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, name), (long)(value))

const uint32_t machine_arches[MACHINE_ARCH_COUNT] = { AUDIT_ARCH_X86_64, AUDIT_ARCH_I386 };

/* The syscall instruction leaves its return address in rcx, which spares most reads. */
static bool entered_by_interrupt(pid_t tid, const struct user_regs_struct *user)
{
	uint16_t instruction;

	return user->rcx != user->rip &&
	       memory_read(tid, user->rip - sizeof(instruction), &instruction,
			   sizeof(instruction)) &&
	       instruction == INSTRUCTION_INT_80;
}

bool machine_read(pid_t tid, struct machine *machine)
{
	struct user_regs_struct user;

	if (ptrace(PTRACE_GETREGS, tid, 0, &user) < 0)
		return false;

	const uint64_t native[] = { user.rdi, user.rsi, user.rdx, user.r10, user.r8, user.r9 };
	const uint32_t compat[] = { user.rbx, user.rcx, user.rdx, user.rsi, user.rdi, user.rbp };

	registers_from_user(&machine->registers, &user);
	machine->ip = user.rip;
	machine->sp = user.rsp;
	machine->compat = user.cs == COMPAT_CODE_SEGMENT;
	machine->call = MAX((int)user.orig_rax, -1);
	machine->compat_call =
		machine->compat || (machine->call >= 0 && entered_by_interrupt(tid, &user));
	machine->arch = machine_arches[machine->compat_call];
	machine->result = machine->compat_call ? (int32_t)user.rax : (int64_t)user.rax;
	for (size_t i = 0; i < G_N_ELEMENTS(native); i++)
		machine->arguments[i] = machine->compat_call ? compat[i] : native[i];
	return true;
}

const char *machine_call_name(const struct machine *machine)
{
	return machine->call < 0 ? "" : syscall_name(machine->arch, machine->call);
}

void machine_set_result(pid_t tid, struct machine *machine, int64_t result)
{
	REGISTER_WRITE(tid, rax, result);
	machine->result = result;
}

void machine_set_first_argument(pid_t tid, struct machine *machine, uint64_t value)
{
	if (machine->compat_call)
		REGISTER_WRITE(tid, rbx, value);
	else
		REGISTER_WRITE(tid, rdi, value);
	machine->arguments[0] = value;
}

void machine_drop_call(pid_t tid, struct machine *machine)
{
	REGISTER_WRITE(tid, orig_rax, -1);
	machine->call = -1;
}

static size_t memory_peek(pid_t tid, uint64_t address, char *buffer, size_t size)
{
	size_t done = 0;

	while (done < size) {
		size_t skip = (address + done) % sizeof(long);
		size_t part = MIN(sizeof(long) - skip, size - done);

		errno = 0;
		long word = ptrace(PTRACE_PEEKDATA, tid, address + done - skip, 0);

		if (errno)
			break;
		memcpy(buffer + done, (char *)&word + skip, part);
		done += part;
	}
	return done;
}

size_t memory_read_some(pid_t tid, uint64_t address, void *buffer, size_t size)
{
	struct iovec here = { buffer, size }, there = { (void *)address, size };
	ssize_t count = process_vm_readv(tid, &here, 1, &there, 1, 0);

	/* Container profiles deny the call, and so does the Yama of old kernels, even to a tracer.
	 */
	if (count < 0 && (errno == EPERM || errno == ENOSYS))
		return memory_peek(tid, address, buffer, MIN(size, PEEK_MAX));
	return MAX(count, 0);
}
