/* What /proc tells about a running process, without stopping it. */
#pragma once

#include "core/event.h"

struct proc_status {
	char name[64];
	char state; /* 'R', 'S', 'T', 'Z', ... */
	pid_t pid;  /* the process that the thread belongs to */
	pid_t parent;
	pid_t tracer;
	pid_t inner_pid; /* 0 unless it lives in a pid namespace below ours */
	pid_t group;
	pid_t session;
	uint64_t start_time; /* clock ticks since boot */
	dev_t terminal;
	bool kernel_thread;
	int wait_status; /* of a zombie, where we may read it */
	struct credentials_event credentials;
	uint64_t blocked;
	uint64_t pending; /* the thread's and the process's */
	uint64_t ignored;
	uint64_t caught;
	uint64_t switches; /* context switches so far */
	int seccomp_mode;
	int threads;
};

/* A leader that left before its threads is a zombie in a process that lives on. */
static inline bool proc_status_is_dead(const struct proc_status *status)
{
	return (status->state == 'Z' || status->state == 'X') && status->threads <= 1;
}

/* `tid` is any thread's id. False, with errno, if it is gone or hidden. */
bool proc_status_read(pid_t tid, struct proc_status *status);

/* What the clock of start times read `ns` ago. */
uint64_t proc_ticks_ago(uint64_t ns);

/* How many processes the OOM killer has killed on this host; 0 before Linux 4.13. */
uint64_t proc_oom_kills(void);

/* With its ancestors. Never NULL: a process that is gone has only its pid. A new reference. */
const struct identity *proc_identity(pid_t pid);

/* The same, sharing `parent` and its ancestors if that is its parent. `parent` may be NULL. */
const struct identity *proc_identity_below(pid_t pid, const struct identity *parent);

/* The contents of /proc/PID/NAME, or NULL. `size` may be NULL. */
char *proc_read(pid_t pid, const char *name, size_t *size);

/* The target of the link /proc/PID/NAME, or NULL. */
char *proc_link(pid_t pid, const char *name);

/* What descriptor `fd` is open on, or NULL. */
char *proc_descriptor_object(pid_t pid, int fd);

/* Its open descriptors, as an array of int; and the O_ flags of one, or -1. */
GArray *proc_descriptors(pid_t pid);
int proc_descriptor_flags(pid_t pid, int fd);

/* The numbers that name entries of a folder, as an array of int. */
GArray *proc_numbers(const char *path);

/* Arrays of pid_t; empty if the process is gone. */
GArray *proc_processes(void);
GArray *proc_threads(pid_t pid);

/* `roots` and all their living descendants, parents first, without ourselves. */
GArray *proc_tree(const pid_t *roots, size_t count);

/* The processes that `targets` stands for right now, parents first. */
struct targets;
GArray *proc_targets(const struct targets *targets);

/* The parts of a snapshot. */
enum snapshot_part {
	SNAPSHOT_PROCESS = 1,  /* the EVENT_PROCESS */
	SNAPSHOT_SETTINGS = 2, /* credentials, limits, seccomp, a foreign tracer */
	SNAPSHOT_THREADS = 4,
	SNAPSHOT_TIMERS = 8,       /* POSIX timers; /proc does not show interval timers */
	SNAPSHOT_DESCRIPTORS = 16, /* those with O_ASYNC */
	SNAPSHOT_ALL = 31,
};

/* Emits the state of `pid` as snapshot events. False if it is gone. */
bool proc_snapshot(pid_t pid, enum snapshot_part parts, bool launched, struct event_sink sink);

/* The EVENT_THREAD for a status. It borrows the name. */
struct event proc_thread_event(pid_t tid, const struct proc_status *status);

/* The EVENT_EXIT for a wait status. */
struct event exit_event_of(enum origin from, uint64_t time, pid_t pid, int wait_status);

/* Emits the EVENT_FILEs of a process stopped at its exit; `abnormal` adds its writable files. */
void proc_emit_files(pid_t pid, pid_t tid, bool abnormal, struct event_sink sink);

/* Emits the EVENT_REGION for a fault of a stopped thread. */
void proc_emit_region(pid_t pid, pid_t tid, uint64_t address, struct event_sink sink);
