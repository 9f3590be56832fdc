/*
 * What the BPF programs and their reader share: the notes in the ring, and the counters.
 *
 * A note is one observation. Bulky parts (text, stack pages) go ahead of it as attachments, which
 * carry its `time` and `cpu`. Pids are in the recorder's namespace.
 */
#pragma once

#include "core/vocabulary.h"
#include "probes/call_state.h"

#include <linux/types.h>

#define PID_LIMIT (4U << 20)
#define CALL_NUMBERS 512
#define COMM_BYTES 16
#define PAGE_BYTES 4096
#define SHORT_TEXT_BYTES 256
#define PATH_BYTES 1024
#define REGISTER_WORDS 21
#define EXCERPT_BYTES 48
#define KERNEL_FRAMES 12

/* Follows enum via in the table of calls: a read, which may be from a signalfd. */
#define CALL_READ 0xff

/* One entry for each system call number. */
struct call_filter {
	__u8 via;
	__s8 input_argument;
	__s8 signal_argument;
	__u8 request_argument;
	__u32 request_count;
	__u32 requests[8];
};

/* Fixed at load time, so that the verifier removes the code that they rule out. */
struct settings {
	__u32 pid_namespace; /* its inode, or 0 for the initial one */
	__s32 recorder;
	__u64 salt; /* hides kernel addresses */
	__u32 ring_bytes;
	__u8 wide;
	__u8 full;
	struct call_filter calls[2][CALL_NUMBERS]; /* 64-bit, then 32-bit */
};

enum note_type {
	/* Attachments. */
	NOTE_TEXT,
	NOTE_REGISTERS,
	NOTE_PAGE,
	NOTE_KERNEL_STACK,
	NOTE_EXCERPT,
	/* The rest. */
	NOTE_IDENTITY,
	NOTE_SIGNAL,
	NOTE_DELIVERY,
	NOTE_CALL,
	NOTE_FORK,
	NOTE_JOIN,
	NOTE_EXEC,
	NOTE_EXIT_CALL,
	NOTE_THREAD,
	NOTE_EXIT,
	NOTE_STATE,
	NOTE_CREDENTIALS,
	NOTE_REGION,
	NOTE_FILE,
	NOTE_MEMORY,
	NOTE_TYPE_COUNT
};

struct note {
	__u64 time;
	__u8 type;
	__u8 compat; /* from a 32-bit system call or program */
	__u16 cpu;
	__s32 pid;
	__s32 tid;
	__s32 actor; /* the process whose stack is attached */
};

enum text_slot {
	TEXT_OBJECT,
	TEXT_ARGUMENTS,
	TEXT_CGROUP,
	TEXT_SLOT_COUNT
};

enum text_form {
	FORM_BYTES,
	FORM_PATH, /* names from the leaf up, each ending in NUL */
	FORM_CUT_PATH,
	FORM_TERMINAL,
};

struct text_note {
	struct note note;
	__u8 slot;
	__u8 form;
	__u8 deleted;
	__u32 size;
	__u64 magic; /* a file's file system and inode */
	__u64 inode;
	char bytes[];
};

/* The kernel's pt_regs. */
struct registers_note {
	struct note note;
	__u64 words[REGISTER_WORDS];
};

struct page_note {
	struct note note;
	__u64 address;
	char bytes[PAGE_BYTES];
};

struct kernel_stack_note {
	struct note note;
	__u64 addresses[KERNEL_FRAMES];
};

/* A stamp stands for an identity in later notes, and changes whenever the identity may have. */
struct identity_note {
	struct note note;
	__u64 stamp;
	__u64 parent_stamp;
	__u64 start_ns;
	__s32 inner_pid;
	__u32 uid;
	__u32 login_uid;
	char comm[COMM_BYTES];
};

struct signal_note {
	struct note note;
	__u64 sender; /* a stamp */
	__u64 address, ip, sp;
	__s32 sender_tid;
	__s32 code;
	__s32 detail; /* by `via`: a descriptor, timer, resource or claimed pid; or -1 */
	__s16 syscall;
	__u8 signo, via, result, scope, action, blocked;
};

struct delivery_note {
	struct note note;
	__u64 handler, blocked, sp;
	__u32 flags;
	__s32 code;
	__s16 syscall;
	__s16 result; /* of that call, if an error */
	__u8 signo, via;
};

/* Some of the caller's memory, where a call's argument points. */
struct excerpt_note {
	struct note note;
	__u64 address;
	__u64 size;
	char bytes[2 * EXCERPT_BYTES];
};

struct credentials {
	__u32 uid, euid, gid, egid;
	__u64 capabilities;
	__u32 dumpable;
};

struct call_note {
	struct note note;
	__u64 caller; /* a stamp, for calls aimed at others */
	__s32 number;
	__u64 arguments[6];
	__s64 result;
	struct call_state state;
	struct credentials credentials;
};

struct fork_note {
	struct note note;
	__u64 start_ns, blocked;
	__s32 child, inner_pid;
	__u8 thread, handlers_cleared;
};

/* For NOTE_EXEC and NOTE_JOIN, by which a process enters the watched cgroup or user space. */
struct program_note {
	struct note note;
	__u64 identity;
	__u64 blocked, pending, ignored;
	__s32 old_tid;
	__u8 privilege_withheld;
};

/* For NOTE_THREAD, NOTE_EXIT_CALL and NOTE_EXIT. */
struct exit_note {
	struct note note;
	__u64 blocked, pending;
	__s32 wait_status;
	__u8 memory_gone;
};

/* A piece of a snapshot, as the call that would have set it. */
struct state_note {
	struct note note;
	__u32 via;
	__u32 subject; /* the signal, timer, descriptor or resource */
	struct call_state state;
};

struct credentials_note {
	struct note note;
	struct credentials credentials;
};

struct region_note {
	struct note note;
	__u64 address, start, end, flags, file_offset, file_size;
};

struct file_note {
	struct note note;
	__u64 size;
	__s32 fd;
	__u8 writable;
};

/* Precedes a SIGKILL that may be the OOM killer's. In pages. */
struct memory_note {
	struct note note;
	__u64 limit, usage, resident;
};

struct losses {
	__u64 events;
	__u64 signals;
	__u64 stacks;
};
