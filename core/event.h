/*
 * Events: the one language of probes, recordings and reports.
 *
 * An event handed to a sink is borrowed, with all that it points to, for the length of the call;
 * event_copy keeps one. Pids are in the recorder's namespace. What a source does not know stays
 * as event_blank leaves it: 0, NULL, or -1 where a field says so.
 */
#pragma once

#include "core/identity.h"
#include "core/signals.h"
#include "core/stack.h"
#include "core/vocabulary.h"

/* Recordings store these values: only append. */
enum event_type {
	EVENT_START,
	EVENT_END,
	EVENT_PROCESS,
	EVENT_FORK,
	EVENT_EXEC,
	EVENT_EXIT,
	EVENT_THREAD,
	EVENT_SIGNAL,
	EVENT_DELIVERY,
	EVENT_SIGACTION,
	EVENT_ALTSTACK,
	EVENT_TIMER,
	EVENT_DESCRIPTOR,
	EVENT_LIMIT,
	EVENT_CREDENTIALS,
	EVENT_PARENT_DEATH,
	EVENT_SECCOMP,
	EVENT_TRACE,
	EVENT_REGION,
	EVENT_FILE,
	EVENT_OOM,
	EVENT_LOSS,
	EVENT_BLIND_SPOT,
	EVENT_DAMAGE,
	EVENT_SAMPLING,
	EVENT_SAMPLE,
	EVENT_TYPE_COUNT
};

/* Opens a recording or an imported file. `pid` is the recorder's; reports count time from here. */
struct start_event {
	const char *const *backends;
	enum depth depth;
	int64_t wall_time; /* nanoseconds since 1970 at `time`; 0 if unknown */
	const char *host;
	const char *kernel;
	const char *const *command; /* if one was launched */
	uint64_t signal_frame_size; /* AT_MINSIGSTKSZ */
};

/* The end mark. */
struct end_event {
	const char *reason;
};

/* Watching of `pid` begins; snapshot events follow. A launched command is still ours until exec. */
struct process_event {
	const struct identity *identity;
	bool launched;
	pid_t group;
	pid_t session;
	uint64_t ignored; /* masks */
	uint64_t caught;
};

/* Thread `tid` made a process or, with `thread`, a thread whose id is `child`. */
struct fork_event {
	pid_t child;
	bool thread;
	pid_t inner_pid; /* the child's, where it has another in its own namespace */
	uint64_t start_time;
	uint64_t blocked;
	bool handlers_cleared; /* CLONE_CLEAR_SIGHAND */
};

/* A successful exec, with the masks that the new program starts with. */
struct exec_event {
	const struct identity *identity;
	pid_t old_tid;
	uint64_t blocked;
	uint64_t pending;
	uint64_t ignored;
	bool privilege_withheld; /* a set-user-id program gained nothing, because it was traced */
};

/*
 * The whole process ended, and this is its last event: its files and OOM details come before.
 * `stack` is the caller's for a failure status.
 */
struct exit_event {
	int code;  /* -1 if killed or unknown */
	int signo; /* 0 if it exited or unknown */
	bool core_dumped;
	bool near_oom_kill; /* the OOM killer had just killed something, and no back end saw what */
};

/*
 * A thread's state when looked at: in a snapshot, when it ends while its process lives on, and
 * while it sleeps inside a handler (with `stack`, and how long it has not run).
 */
struct thread_event {
	enum thread_state state;
	const char *name;
	uint64_t blocked;
	uint64_t pending; /* its own and its process's */
	const char *syscall;
	uint64_t asleep_ns;
};

/*
 * One signal generated or attempted. `pid` and `tid` are the receiver's, which need not be
 * watched; `via` is the true origin. A source that sees only deliveries emits this just before
 * each, with the same time. `stack` is that of `sender_tid`: the caller, or the faulting thread.
 *
 * `sender` is the process that acted, and never one that merely happened to be running: the
 * caller of the kill family, the writer of cgroup.kill, the exiting parent, init, tracer or
 * session leader, the child, the writer to a broken pipe.
 */
struct signal_event {
	int signo;
	enum signal_result result;
	enum scope scope;
	int code; /* si_code */
	const struct identity *sender;
	pid_t sender_tid;
	pid_t claimed_pid;  /* a si_pid that the caller chose (sigqueue), and so proves nothing */
	bool relayed;       /* `sender` signalled our launcher, which passed it on */
	enum action action; /* the receiver's disposition at that moment */
	bool blocked;       /* by `tid` */
	int fd;             /* -1; si_fd, or the descriptor written to */
	int timer;          /* -1; a POSIX timer's id */
	int resource;       /* -1; the RLIMIT_ value, for VIA_LIMIT */
	uint64_t address;   /* of a fault */
	uint64_t ip;        /* where `stack` starts */
	uint64_t sp;
	const char *syscall; /* that was refused by seccomp, or wrote to the pipe or file */
	const char *object;  /* the descriptor ("socket:[7]", "pipe:[9]"), terminal or cgroup */
};

/*
 * A thread took a signal. `stack`, where present, is what it was running. The kernel's fast path
 * for fatal signals has no true delivery, so a death may have only `signal` and `exit` events.
 */
struct delivery_event {
	int signo;
	int code;
	enum action action;
	uint64_t handler;
	const struct frame *handler_frame;
	uint64_t flags;   /* SA_ */
	uint64_t blocked; /* before the handler's own mask is added */
	uint64_t sp;
	enum interruption interruption;
	const char *syscall; /* the one interrupted */
};

struct sigaction_event {
	int signo;
	enum action action;
	uint64_t handler; /* 0 if the source can't see addresses */
	const struct frame *handler_frame;
	uint64_t flags;
	uint64_t mask;
};

struct altstack_event {
	uint64_t base;
	uint64_t size; /* 0: disabled */
};

/*
 * A timer's new state. For a POSIX timer, VIA_TIMER_CREATE gives signo, clock and target, and
 * VIA_TIMER_SETTIME gives only the times; a snapshot gives what it can see.
 */
struct timer_event {
	enum timer_kind kind;
	int id;    /* POSIX timers */
	int signo; /* 0: it sends none */
	int clock; /* a clockid_t; negative for a given thread's or process's CPU clock */
	pid_t target_tid;
	bool armed;
	uint64_t value_ns;
	uint64_t interval_ns;
};

enum descriptor_part {
	DESCRIPTOR_ASYNC = 1,
	DESCRIPTOR_OWNER = 2,
	DESCRIPTOR_SIGNO = 4,
};

/*
 * The signalling state of an open file. Its owner may be another process than `pid`. Snapshots
 * that follow an exec list the armed descriptors that stayed open.
 */
struct descriptor_event {
	int fd;
	uint64_t file;      /* equal for descriptors of one open file; 0 if the source can't tell */
	const char *object; /* as /proc/PID/fd shows it */
	uint32_t changed;   /* enum descriptor_part: what the call set */
	uint32_t known;     /* enum descriptor_part: which of the next fields are valid */
	bool async;         /* O_ASYNC, a lease, a directory notification, or perf's sigtrap */
	pid_t owner;        /* 0: nobody */
	enum scope owner_scope;
	int signo; /* 0: plain SIGIO */
	bool close_on_exec;
};

/* A resource limit of `pid`. Snapshots cover CPU, FSIZE, STACK, SIGPENDING and RTTIME. */
struct limit_event {
	int resource;
	uint64_t soft; /* UINT64_MAX: none */
	uint64_t hard;
	const struct identity *setter; /* if another process; `stack` is then the setter's */
};

struct credentials_event {
	uid_t uid;
	uid_t euid;
	gid_t gid;
	gid_t egid;
	uint64_t capabilities; /* effective */
	bool dumpable;
};

/* PR_SET_PDEATHSIG. */
struct parent_death_event {
	int signo;
};

struct seccomp_event {
	bool strict; /* else a filter */
};

/* A process other than ours traced `pid` or wrote to it. `stack` is the tracer's. */
struct trace_event {
	enum trace_step step;
	const struct identity *tracer;
	bool exit_kill;
};

/* What is mapped at the address of the fault that thread `tid` reports next. */
struct region_event {
	uint64_t address;
	bool mapped;
	uint64_t start;
	uint64_t end;
	uint32_t protection; /* PROT_ */
	const char *path;
	uint64_t file_offset; /* of `address` */
	uint64_t file_size;
};

/*
 * A descriptor open as the process ends: regular files open for writing, at a death by signal or
 * a failure status; and the reading ends of pipes, at any exit.
 */
struct file_event {
	int fd;
	const char *object; /* a path, or "pipe:[9]" */
	bool writable;
	uint64_t size;
};

/* The OOM killer chose `pid`. Sizes are bytes. */
struct oom_event {
	const char *cgroup; /* whose limit was hit; NULL for the host */
	uint64_t limit;
	uint64_t usage;
	uint64_t resident; /* the victim's */
};

/* Something was dropped between `since` and `time`; for `pid`, or with 0 for anyone. */
struct loss_event {
	enum loss_kind kind;
	uint64_t count;
	uint64_t since;
	const char *reason;
};

/* Something that this recording can't show; about `pid`, or with 0 about everything. */
struct blind_spot_event {
	const char *text;
	const char *remedy; /* the command or option that would show it */
};

/* Made by readers, in place of a part of a file that could not be read. */
struct damage_event {
	const char *path;
	uint64_t offset;
	uint64_t size;      /* bytes skipped */
	bool cut_short;     /* the file stops without its end mark */
	uint64_t recovered; /* events and samples read before this point */
	const char *reason;
};

/* How the samples were taken. */
struct sampling_event {
	const char *event; /* "cycles", "cpu-clock" */
	const char *unit;  /* of a sample's period: "nanoseconds" or "count" */
	uint32_t frequency;
	uint32_t stack_bytes;
	bool kernel; /* whether time in the kernel is sampled */
};

/* One sample, with `stack` and no id. Recordings keep its time to the microsecond. */
struct sample_event {
	const char *process_name;
	const char *thread_name;
	uint64_t period;
};

struct event {
	uint64_t id;   /* from 1, given by the recorder or the reader of an import */
	uint64_t time; /* nanoseconds */
	enum event_type type;
	enum origin from;
	enum via via;
	pid_t pid;
	pid_t tid;
	bool snapshot; /* state that was found in place: nobody saw who set it */
	pid_t holder;  /* in a checkpoint's copy of an earlier event: whose state it is part of */
	const struct stack *stack;
	union {
		struct start_event start;
		struct end_event end;
		struct process_event process;
		struct fork_event fork;
		struct exec_event exec;
		struct exit_event exit;
		struct thread_event thread;
		struct signal_event signal;
		struct delivery_event delivery;
		struct sigaction_event sigaction;
		struct altstack_event altstack;
		struct timer_event timer;
		struct descriptor_event descriptor;
		struct limit_event limit;
		struct credentials_event credentials;
		struct parent_death_event parent_death;
		struct seccomp_event seccomp;
		struct trace_event trace;
		struct region_event region;
		struct file_event file;
		struct oom_event oom;
		struct loss_event loss;
		struct blind_spot_event blind_spot;
		struct damage_event damage;
		struct sampling_event sampling;
		struct sample_event sample;
	};
};

/* Where events go. */
struct event_sink {
	void (*emit)(void *context, const struct event *event);
	void *context;
};

static inline void event_emit(struct event_sink sink, const struct event *event)
{
	sink.emit(sink.context, event);
}

/* An event with nothing else known. */
struct event event_blank(enum event_type type, enum origin from, uint64_t time, pid_t pid,
			 pid_t tid);

/* A reference-counted deep copy. */
const struct event *event_copy(const struct event *event);

/* For copies only. Both accept NULL. */
const struct event *event_ref(const struct event *event);
void event_unref(const struct event *event);

/* The signal that an event is about, or -1. */
int event_signo(const struct event *event);

const char *event_type_name(enum event_type type);
const char *via_name(enum via via);
const char *depth_name(enum depth depth);

/* "RLIMIT_CPU", or "RLIMIT_?" for a value that has no name. */
const char *resource_name(int resource);
