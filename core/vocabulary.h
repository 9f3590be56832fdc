/*
 * The enumerations in events, each with its public name. Recordings store the values, so lists
 * only grow at the end. This header includes nothing, so that BPF programs share it.
 */
#pragma once

#define ENUM_VALUE(value, name) value,
#define ENUM_NAME(value, name) name,

/* Where an event came from. */
#define ORIGINS(X)                       \
	X(FROM_RECORDER, "recorder")     \
	X(FROM_BPF, "bpf")               \
	X(FROM_PTRACE, "ptrace")         \
	X(FROM_AUDIT, "audit")           \
	X(FROM_PROC, "proc")             \
	X(FROM_PERF, "perf")             \
	X(FROM_KERNEL_LOG, "kernel-log") \
	X(FROM_CORE, "core")

/* How something was done: by which system call, or by which part of the kernel. */
#define VIAS(X)                                                                                   \
	X(VIA_UNKNOWN, "unknown")                                                                 \
	X(VIA_KILL, "kill")                                                                       \
	X(VIA_TKILL, "tkill")                                                                     \
	X(VIA_TGKILL, "tgkill")                                                                   \
	X(VIA_SIGQUEUE, "rt_sigqueueinfo")                                                        \
	X(VIA_TGSIGQUEUE, "rt_tgsigqueueinfo")                                                    \
	X(VIA_PIDFD, "pidfd_send_signal")                                                         \
	X(VIA_KERNEL, "kernel") /* the kernel, for a reason that was not established */           \
	X(VIA_ITIMER, "itimer")                                                                   \
	X(VIA_POSIX_TIMER, "posix-timer")                                                         \
	X(VIA_DESCRIPTOR, "descriptor")                                                           \
	X(VIA_FAULT, "fault")                                                                     \
	X(VIA_SIGNAL_FRAME, "signal-frame") /* a handler's frame could not be pushed or popped */ \
	X(VIA_CHILD, "child")                                                                     \
	X(VIA_PIPE, "broken-pipe")                                                                \
	X(VIA_LIMIT, "resource-limit")                                                            \
	X(VIA_OOM, "oom")                                                                         \
	X(VIA_CGROUP_KILL, "cgroup.kill")                                                         \
	X(VIA_TERMINAL, "terminal")                                                               \
	X(VIA_ORPHANED_GROUP, "orphaned-group")                                                   \
	X(VIA_PARENT_DEATH, "parent-death")                                                       \
	X(VIA_NAMESPACE, "namespace-teardown")                                                    \
	X(VIA_TRACER_EXIT, "tracer-exit")                                                         \
	X(VIA_SECCOMP, "seccomp") /* a filter's signal, or the call that installs one */          \
	X(VIA_PERF_TRAP, "perf-sigtrap")                                                          \
	X(VIA_MESSAGE_QUEUE, "message-queue")                                                     \
	X(VIA_SIGACTION, "rt_sigaction")                                                          \
	X(VIA_SIGALTSTACK, "sigaltstack")                                                         \
	X(VIA_SETITIMER, "setitimer")                                                             \
	X(VIA_ALARM, "alarm")                                                                     \
	X(VIA_TIMER_CREATE, "timer_create")                                                       \
	X(VIA_TIMER_SETTIME, "timer_settime")                                                     \
	X(VIA_TIMER_DELETE, "timer_delete")                                                       \
	X(VIA_FCNTL, "fcntl")                                                                     \
	X(VIA_IOCTL, "ioctl")                                                                     \
	X(VIA_PERF_EVENT_OPEN, "perf_event_open")                                                 \
	X(VIA_PRCTL, "prctl")                                                                     \
	X(VIA_SETRLIMIT, "setrlimit")                                                             \
	X(VIA_PRLIMIT, "prlimit64")                                                               \
	X(VIA_SETUID, "setuid")                                                                   \
	X(VIA_SETREUID, "setreuid")                                                               \
	X(VIA_SETRESUID, "setresuid")                                                             \
	X(VIA_SETGID, "setgid")                                                                   \
	X(VIA_SETREGID, "setregid")                                                               \
	X(VIA_SETRESGID, "setresgid")                                                             \
	X(VIA_CAPSET, "capset")                                                                   \
	X(VIA_PTRACE, "ptrace")                                                                   \
	X(VIA_VM_WRITE, "process_vm_writev")                                                      \
	X(VIA_SIGWAIT, "rt_sigtimedwait")                                                         \
	X(VIA_SIGNALFD, "signalfd")                                                               \
	X(VIA_EXEC, "execve")                                                                     \
	X(VIA_EXIT, "exit_group")

/* What became of a signal when it was generated. */
#define RESULTS(X)                                                                   \
	X(RESULT_QUEUED, "queued")                                                   \
	X(RESULT_IGNORED,                                                            \
	  "ignored") /* ignored, dropped for a namespace's init, or already dying */ \
	X(RESULT_MERGED, "merged")                                                   \
	X(RESULT_OVERFLOW, "overflow")                                               \
	X(RESULT_INFO_LOST, "queued-without-info")                                   \
	X(RESULT_PROBE, "probe") /* signal 0 */                                      \
	X(RESULT_DENIED, "denied")                                                   \
	X(RESULT_NO_RECEIVER, "no-such-process")                                     \
	X(RESULT_INVALID, "invalid")                                                 \
	X(RESULT_SENT, "sent") /* the call succeeded, and the source saw no more */

/* Whom a signal was aimed at, or who owns a descriptor. */
#define SCOPES(X)                   \
	X(SCOPE_PROCESS, "process") \
	X(SCOPE_THREAD, "thread")   \
	X(SCOPE_GROUP, "group")     \
	X(SCOPE_ALL, "all")

#define ACTIONS(X)                   \
	X(ACTION_UNKNOWN, "unknown") \
	X(ACTION_DEFAULT, "default") \
	X(ACTION_IGNORE, "ignore")   \
	X(ACTION_HANDLER, "handler") \
	X(ACTION_READ, "read") /* taken by sigwait or signalfd */

/* What a delivery did to the system call that it found in progress. */
#define INTERRUPTIONS(X)               \
	X(INTERRUPTED_NOTHING, "none") \
	X(INTERRUPTED_EINTR, "eintr")  \
	X(INTERRUPTED_RESTART, "restart")

/* The first three follow ITIMER_REAL, ITIMER_VIRTUAL and ITIMER_PROF. */
#define TIMER_KINDS(X)              \
	X(TIMER_REAL, "real")       \
	X(TIMER_VIRTUAL, "virtual") \
	X(TIMER_PROF, "prof")       \
	X(TIMER_POSIX, "posix")

#define TRACE_STEPS(X)                                       \
	X(TRACE_ATTACH, "attach")                            \
	X(TRACE_OPTIONS, "options")                          \
	X(TRACE_WRITE, "write") /* to memory or registers */ \
	X(TRACE_DETACH, "detach")

#define THREAD_STATES(X)             \
	X(THREAD_RUNNING, "running") \
	X(THREAD_ASLEEP, "asleep")   \
	X(THREAD_STOPPED, "stopped") \
	X(THREAD_ENDED, "ended")

#define LOSSES(X)                                                                            \
	X(LOST_EVENTS, "events")   /* of any type */                                         \
	X(LOST_SIGNALS, "signals") /* only signals and deliveries that could not be fatal */ \
	X(LOST_STACKS, "stacks")                                                             \
	X(LOST_SAMPLES, "samples")                                                           \
	X(LOST_THROTTLED, "throttled")                                                       \
	X(LOST_SAMPLING, "sampling") /* the kernel removed our perf events from `pid` */     \
	X(LOST_MAPPINGS, "mappings")

#define DEPTHS(X)                                  \
	X(DEPTH_NONE, "none") /* lifecycle only */ \
	X(DEPTH_LIGHT, "light")                    \
	X(DEPTH_FULL, "full")

enum origin {
	ORIGINS(ENUM_VALUE)
};
enum via {
	VIAS(ENUM_VALUE)
};
enum signal_result {
	RESULTS(ENUM_VALUE)
};
enum scope {
	SCOPES(ENUM_VALUE)
};
enum action {
	ACTIONS(ENUM_VALUE)
};
enum interruption {
	INTERRUPTIONS(ENUM_VALUE)
};
enum timer_kind {
	TIMER_KINDS(ENUM_VALUE)
};
enum trace_step {
	TRACE_STEPS(ENUM_VALUE)
};
enum thread_state {
	THREAD_STATES(ENUM_VALUE)
};
enum loss_kind {
	LOSSES(ENUM_VALUE)
};
enum depth {
	DEPTHS(ENUM_VALUE)
};

/* Whether a process sent the signal with a call of the kill family. */
static inline int via_is_send(enum via via)
{
	return via >= VIA_KILL && via <= VIA_PIDFD;
}
