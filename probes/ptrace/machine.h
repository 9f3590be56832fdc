/* A stopped thread's registers and memory. All that is particular to x86-64 is behind this. */
#pragma once

#include "core/base.h"
#include "core/stacks/registers.h"

/* What a function may keep below its stack pointer. */
#define RED_ZONE 128

struct machine {
	struct registers registers;
	uint64_t ip;
	uint64_t sp;
	bool compat; /* it runs 32-bit code */
	/* The system call that it is entering, or has not yet returned from. */
	int call; /* -1: none */
	uint32_t arch;
	bool compat_call; /* a 64-bit program can make 32-bit calls too */
	uint64_t arguments[6];
	int64_t result; /* -ENOSYS on entry */
};

/* The AUDIT_ARCH_ values of the system call ABIs, the native one first. */
#define MACHINE_ARCH_COUNT 2
extern const uint32_t machine_arches[MACHINE_ARCH_COUNT];

/* False if the thread was killed meanwhile. */
bool machine_read(pid_t tid, struct machine *machine);

/* The call's name, or "" outside one. */
const char *machine_call_name(const struct machine *machine);

void machine_set_result(pid_t tid, struct machine *machine, int64_t result);
void machine_set_first_argument(pid_t tid, struct machine *machine, uint64_t value);

/* On entry, skips the call. Later, makes its result final: no stop or signal will restart it. */
void machine_drop_call(pid_t tid, struct machine *machine);

/* Reads up to the first page that can't be read, and returns how many bytes that was. */
size_t memory_read_some(pid_t tid, uint64_t address, void *buffer, size_t size);

static inline bool memory_read(pid_t tid, uint64_t address, void *buffer, size_t size)
{
	return memory_read_some(tid, address, buffer, size) == size;
}
