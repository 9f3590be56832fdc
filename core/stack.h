/* Named call stacks, as events carry them. Everything here is immutable and thread-safe. */
#pragma once

#include "core/base.h"

#define STACK_DEPTH_MAX 1024

/* Paths of the modules that are not files. */
#define MODULE_KERNEL "[kernel]"
#define MODULE_VDSO "[vdso]"
#define MODULE_JIT "[jit]"
#define MODULE_UNKNOWN "[unknown]"

/* The function of the frame that the kernel pushes between a handler and what it interrupted. */
#define FUNCTION_SIGNAL_FRAME "[signal frame]"

/* Modules and frames are interned and never freed: equal ones have equal pointers. */
struct module {
	const char *path;
	const char *build_id; /* in hex, or NULL */
};

struct frame {
	const struct module *module;
	uint64_t offset;      /* the ELF address, as addr2line takes it; in a caller, of the call */
	const char *function; /* demangled and interned; NULL where no symbol covers the address */
	uint32_t number;      /* dense from 0, for use as an index */
	uint32_t inside; /* with no name, 1 + how far into its function it is; 0 if not known */
};

/* Why a stack has no more frames. The values are stored in recordings: only append. */
enum stack_end {
	STACK_COMPLETE,     /* it reached its thread's entry point */
	STACK_COPY_ENDED,   /* the copy of the stack ran out */
	STACK_NO_RULES,     /* code with no unwind information and no frame pointer to follow */
	STACK_BAD_FRAME,    /* a return address outside any code, or no progress */
	STACK_TOO_DEEP,     /* more than STACK_DEPTH_MAX frames */
	STACK_NOT_CAPTURED, /* the source gave no user registers or only the innermost address */
	STACK_END_COUNT
};

/* Reference-counted. */
struct stack {
	enum stack_end end;
	uint32_t depth;
	const struct frame *frames[]; /* innermost first */
};

const struct module *module_intern(const char *path, const char *build_id);
const struct frame *frame_intern(const struct module *module, uint64_t offset,
				 const char *function);

/* The same, and faster, for a `function` that string_intern returned. The first `inside` stays. */
const struct frame *frame_intern_like(struct frame like);

/* The last component of the module's path. */
const char *module_name(const struct module *module);

/* The function, or "libfoo.so+0x1a2b" without one. Raw text; never freed. */
const char *frame_name(const struct frame *frame);

bool frame_is_signal_frame(const struct frame *frame);

/* The caller fills in `frames` before sharing it. */
struct stack *stack_new(uint32_t depth, enum stack_end end);

/* Both accept NULL. */
const struct stack *stack_ref(const struct stack *stack);
void stack_unref(const struct stack *stack);

const char *stack_end_name(enum stack_end end);
