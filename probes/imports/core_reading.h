/* A core being turned into events. */
#pragma once

#include "core/event.h"
#include "probes/imports/core_file.h"

#include <sys/user.h>

struct core_reading {
	struct core_file core;
	struct event_sink sink;
	struct spaces *spaces;
	pid_t pid;
	const struct identity *identity;
	GHashTable *missing; /* the modules already reported as not found */
};

/* A thread with its stack. */
struct core_thread {
	const struct elf_prstatus *status;
	struct user_regs_struct registers;
	const struct stack *stack;
	uint64_t signal_context;
};

static inline struct event core_event(const struct core_reading *reading, enum event_type type,
				      pid_t tid)
{
	return event_blank(type, FROM_CORE, 0, reading->pid, tid);
}

/* Emits the signal that `thread` died of, after the fault that its handler was dealing with. */
void core_emit_signals(const struct core_reading *reading, const struct core_thread *thread);
