/* The little of /proc/PID/stat that every signal of a storm needs, and no more. */
#pragma once

#include "core/base.h"

/* The file's masks leave out the real-time signals. */
#define GLANCE_SIGNAL_MAX 31

struct glance {
	uint64_t faults; /* of the whole process */
	uint64_t size;   /* of the address space */
	uint64_t stack_start;
	uint64_t ignored;
	uint64_t caught;
};

/* `tid` is any thread's id. False if it is gone. */
bool glance_take(pid_t tid, struct glance *glance);
