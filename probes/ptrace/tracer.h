/* The keeper's picture of what it traces. Everything that includes this runs in the keeper. */
#pragma once

#include "probes/calls.h"
#include "probes/proc/proc.h"
#include "probes/ptrace/channel.h"
#include "probes/ptrace/machine.h"

struct tracer {
	struct channel *channel;
	pid_t recorder;
	bool full;     /* watched calls stop: by the filter if there is one, else all calls do */
	bool filtered; /* the tracees have our seccomp filter, and can't run without us */
	bool strips_privilege;
	uint64_t now;        /* when the present stop was noticed */
	GHashTable *threads; /* by tid */
	GHashTable *processes;
	GHashTable *unclaimed; /* when each new tid was seen that its parent has yet to report */
	GQueue departed;       /* the last processes to end, newest first: see pids.c */
	GList *sends;          /* those between entry and exit */
	GList *restarting;     /* threads whose restarted call has a deadline */
	const struct identity *last_outsider;
	ino_t pid_namespace;
};

struct disposition {
	enum action action;
	uint64_t handler;
	uint64_t flags;
};

/* What the end of its parent may have sent to a process. */
struct bereavement {
	const struct identity *parent; /* NULL while the thread that forked it lives */
	pid_t parent_tid;
	uint64_t time;
	uint64_t signals; /* those that may be the parent-death signal */
	bool certain;     /* nothing else that the parent did could have sent them */
};

struct process {
	struct tracer *tracer;
	pid_t pid;
	pid_t inner_pid;
	ino_t pid_namespace;
	pid_t parent;
	pid_t parent_tid;
	dev_t terminal;
	const struct identity *identity;
	uint64_t identity_time;
	/* In clock ticks since boot: when it last had no signal pending, and the time before. */
	uint64_t quiet_at[2];
	uint64_t quiet_time; /* the same, at its own birth or a child's, by the tracer's clock */
	uint64_t watched_time;
	GQueue threads;
	unsigned int living; /* threads that have not begun to exit */

	bool ours;     /* the launched command, before its exec */
	bool attached; /* what it did before we came is unknown */
	bool dying;
	bool ended; /* its EVENT_EXIT is out */
	int wait_status;
	pid_t exit_tid;
	struct capture *exit_stack;
	bool explained; /* the signal that ends it has been emitted */

	struct disposition dispositions[SIGNAL_MAX + 1];
	bool made_timers;
	int parent_death_signo;
	struct credentials_event parent_death_credentials; /* a change cancels the signal */
	struct bereavement bereavement;
	const struct identity *ended_init; /* of its pid namespace */
	GQueue announced;                  /* see sends.c */
	uint64_t stopped_time;   /* when it was last continued; UINT64_MAX while it is stopped */
	uint64_t disturbed_time; /* when tracing last woke it */
	bool releasing;
	unsigned int told; /* blind spots stated so far */

	uint64_t layout;      /* changes whenever the mappings may have */
	uint64_t maps_digest; /* of those that the recorder has */
};

/* Where and when a thread's mappings were last compared with the recorder's. */
struct maps_check {
	uint64_t ip;
	uint64_t sp;
	uint64_t time;
	uint64_t stack_start;
};

struct restart {
	uint64_t deadline; /* 0 unless a restarted call is being followed */
	bool exact;        /* the deadline is the call's own */
	bool woken;
	int64_t timeout_result;
};

/* The last signal that a thread was sent into a handler for. */
struct handling {
	bool protection_fault;
	uint64_t ip;
	uint64_t sp;
	uint64_t outer_sp; /* of the one before, which may still be running */
	bool fresh;        /* the thread has not stopped since */
};

struct thread {
	struct process *process;
	pid_t tid;
	pid_t inner_tid;
	struct machine machine; /* at the present stop */
	bool exiting;
	bool in_call;
	bool entry_may_follow;
	uint64_t call_began; /* if its entry was seen, until it is back in user space */
	/* What the exit of the present call is awaited for. */
	void (*call_end)(struct thread *thread);
	struct raw_call call;
	struct capture *caller;
	struct send *send;
	struct maps_check maps_check;
	struct restart restart;
	unsigned int escort; /* how many more stops at calls it gets: see restart.c */
	uint64_t escort_time;
	struct handling handling;
};

struct tracer *tracer_new(struct channel *channel, pid_t recorder);

struct thread *thread_find(const struct tracer *tracer, pid_t tid);

/* NULL for one that has ended, too. */
struct process *process_find(const struct tracer *tracer, pid_t pid);

/* `status` is that of any of its threads. */
struct process *process_add(struct tracer *tracer, const struct proc_status *status);
struct thread *thread_add(struct process *process, pid_t tid);

/* Its process goes with the last one. */
void thread_remove(struct thread *thread);

void thread_rename(struct thread *thread, pid_t tid);

/* Corrects the dispositions by the masks in `status`. */
void process_learn(struct process *process, const struct proc_status *status);

/* What the kernel would do with `signo` now. */
const struct disposition *process_disposition(struct process *process, int signo);

/* Whether the signal has no effect beyond being sent. */
bool process_discards(const struct process *process, int signo, enum action action);

bool process_is_init(const struct process *process);

/* Of a stopped thread. */
uint64_t thread_blocked(const struct thread *thread);

struct event thread_event(const struct thread *thread, enum event_type type);
void tracer_emit(const struct tracer *tracer, const struct event *event);
struct event_sink tracer_sink(struct tracer *tracer);

/* Emits an EVENT_THREAD with the masks that /proc shows. */
void thread_emit_state(const struct thread *thread, enum thread_state state);

enum blind_spot {
	BLIND_SIGNALFD,
	BLIND_MEMORY,
	BLIND_TRACER,
	BLIND_STRICT_MODE,
};

/* States it, once for each process. */
void process_emit_blind_spot(struct process *process, enum blind_spot spot);

/* The caller frees the list, which stays valid while nothing is removed. */
GList *tracer_processes(const struct tracer *tracer);
