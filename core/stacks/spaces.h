/*
 * Address spaces: what each process has mapped, and its stacks unwound and named against that.
 *
 * One thread at a time may use a `struct spaces`. Naming a raw stack loads symbols, which is slow,
 * so raw_stack_name may run on one other thread beside it.
 */
#pragma once

#include "core/stack.h"
#include "core/stacks/go_layout.h"
#include "core/stacks/registers.h"

struct spaces;

/* One binary. Valid until spaces_free. */
struct image;

struct spaces_options {
	bool live;                      /* pids are running on this host, so /proc may be asked */
	const char *const *search_dirs; /* searched recursively for binaries and debug files */
	bool download; /* ask the user's debuginfod servers; never while recording */
	/*
	 * Optional: the interned name of the running kernel's function at `address`, or NULL if
	 * there is none. Returns false if it can't tell, and /proc/kallsyms, which is slow, is
	 * read.
	 */
	bool (*name_kernel)(uint64_t address, const char **function);
};

#define FIRST_PAGE_SIZE 4096

/* An executable mapping. Its path and file are the target's, and are not trusted. */
struct mapping {
	uint64_t start;
	uint64_t size;
	uint64_t file_offset;
	const char *path;        /* as the kernel shows it; NULL or "//anon" for none */
	const uint8_t *build_id; /* or NULL, and then device and inode if not 0 */
	size_t build_id_size;
	dev_t device;
	ino_t inode;
	const void *first_page; /* of the file, as a core keeps it: identifies the build; or NULL */
	const void *contents;   /* of a vdso, where the source has its `size` bytes */
};

/* Bytes of a stack, from `address` up. */
struct stack_copy {
	uint64_t address;
	const void *bytes;
	size_t size;
};

struct unwind_input {
	struct registers registers;
	bool compat; /* a 32-bit process */
	/* The second is for the stack that a handler on an alternate stack interrupted. */
	struct stack_copy copies[2];
	/* For a stopped thread or a core: reads what the copies lack. May be NULL. */
	bool (*read)(void *context, uint64_t address, void *buffer, size_t size);
	void *read_context;
	/* The kernel's frame-pointer walk of user space, from the instruction pointer. Without
	 * a stack pointer in `registers` it is taken as it is; otherwise only where it is proven.
	 */
	const uint64_t *chain;
	size_t chain_length;
	/* Return addresses in the goroutine that called into C. */
	const uint64_t *goroutine;
	size_t goroutine_length;
	/* Kernel addresses, innermost first, which precede the user's frames. */
	const uint64_t *kernel;
	size_t kernel_length;
};

struct raw_frame {
	struct image *image;
	uint64_t offset; /* with marks in its top bits: for comparing and naming only */
};

/* Unwound, but not named. */
struct raw_stack {
	enum stack_end end;
	uint32_t depth;
	uint64_t signal_context; /* the address of the outermost signal frame's ucontext, or 0 */
	struct raw_frame frames[STACK_DEPTH_MAX]; /* innermost first */
};

struct spaces *spaces_new(const struct spaces_options *options);
void spaces_free(struct spaces *spaces);

/* Starts `pid` afresh from /proc/PID/maps. False, with no change, if that shows nothing. */
bool spaces_load(struct spaces *spaces, pid_t pid);

/* Adds a line of /proc/PID/maps, if it is executable, and cuts off its newline. */
void spaces_map_line(struct spaces *spaces, pid_t pid, char *line);

bool spaces_has(const struct spaces *spaces, pid_t pid);

/* These follow a process's life. A mapping replaces what it overlaps, and creates the space. */
void spaces_map(struct spaces *spaces, pid_t pid, const struct mapping *mapping);
void spaces_fork(struct spaces *spaces, pid_t parent, pid_t child);
void spaces_exec(struct spaces *spaces, pid_t pid);
void spaces_exit(struct spaces *spaces, pid_t pid);

/* The work that those have taken, in mappings moved. One of them can move 65,536. */
uint64_t spaces_effort(const struct spaces *spaces);

/*
 * For spaces that are not live: the kernel that ran them, by build id (or NULL) and the address of
 * its `_text` (or 0). Kernel and vdso frames get names only if that is the kernel running now.
 * Call it before the first mapping.
 */
void spaces_kernel(struct spaces *spaces, const uint8_t *build_id, size_t build_id_size,
		   uint64_t text);

/* Whether the code at `address` is part of a Go program that calls C; if so, fills `layout`. */
bool spaces_go_layout(struct spaces *spaces, pid_t pid, uint64_t address, struct go_layout *layout);

void spaces_unwind(struct spaces *spaces, pid_t pid, const struct unwind_input *input,
		   struct raw_stack *raw);

/* Whether the frame is in a file that could not be found. */
bool raw_frame_lacks_binary(const struct raw_frame *frame);

void raw_frames_name(struct spaces *spaces, const struct raw_frame *frames, uint32_t count,
		     const struct frame **named);

/* Returns a new reference. */
const struct stack *raw_stack_name(struct spaces *spaces, const struct raw_frame *frames,
				   uint32_t depth, enum stack_end end);

/* Unwinds and names in one step. Returns a new reference. */
const struct stack *spaces_stack(struct spaces *spaces, pid_t pid,
				 const struct unwind_input *input);

/* Names one code address, such as a handler's. NULL if no known mapping holds it. */
const struct frame *spaces_frame(struct spaces *spaces, pid_t pid, uint64_t address);
