/* Turns a finished watched call into an event, whichever probe saw it. */
#include "probes/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

/* Results that the kernel keeps to itself, and resolves when it delivers the signal. */
enum {
	ERESTARTSYS = 512,
	ERESTARTNOINTR = 513,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
};

/* Codes that glibc 2.36 does not name. */
enum {
	SIGSYS_SECCOMP = 1,
	SIGTRAP_PERF = 6,
};

static void event_retype(struct event *event, enum event_type type)
{
	struct event blank = event_blank(type, event->from, event->time, event->pid, event->tid);

	blank.via = event->via;
	blank.stack = event->stack;
	*event = blank;
}

static void event_aim(struct event *event, const struct call_state *state, pid_t pid, pid_t tid)
{
	event->pid = state->target_pid ?: pid;
	event->tid = state->target_pid ? state->target_tid : tid;
}

static enum signal_result send_result(int64_t result, int signo)
{
	switch (result) {
	case 0:
		return signo ? RESULT_SENT : RESULT_PROBE;
	case -EPERM:
	case -EACCES:
		return RESULT_DENIED;
	case -ESRCH:
		return RESULT_NO_RECEIVER;
	case -EAGAIN:
		return RESULT_OVERFLOW;
	default:
		return RESULT_INVALID;
	}
}

static bool send_decode(const struct raw_call *raw, const struct identity *caller,
			struct event *event)
{
	struct signal_event *signal = &event->signal;
	pid_t first = raw->arguments[0];
	enum via via = event->via;
	bool names_both = via == VIA_TGKILL || via == VIA_TGSIGQUEUE;

	event_retype(event, EVENT_SIGNAL);
	signal->signo = raw->arguments[raw->call->signal_argument];
	signal->result = send_result(raw->result, signal->signo);
	signal->sender = caller;
	signal->sender_tid = event->tid;
	if (names_both || via == VIA_TKILL)
		signal->scope = SCOPE_THREAD;
	else if (via == VIA_KILL && first <= 0)
		signal->scope = first == -1 ? SCOPE_ALL : SCOPE_GROUP;
	if (via == VIA_SIGQUEUE || via == VIA_TGSIGQUEUE)
		signal->code = SI_QUEUE;
	else if (signal->scope == SCOPE_THREAD)
		signal->code = SI_TKILL;
	if (via == VIA_PIDFD || first < 0)
		first = 0;
	event_aim(event, &raw->state, first, names_both ? (pid_t)raw->arguments[1] : first);
	return true;
}

static bool action_decode(const struct raw_call *raw, struct event *event)
{
	event_retype(event, EVENT_SIGACTION);
	event->sigaction = (struct sigaction_event){
		.signo = raw->arguments[0],
		.action = action_of(raw->state.action.handler),
		.handler = raw->state.action.handler,
		.flags = (uint32_t)raw->state.action.flags,
		.mask = raw->state.action.mask,
	};
	return raw->state.valid;
}

static bool timer_decode(const struct raw_call *raw, struct event *event)
{
	static const int interval_signals[] = { SIGALRM, SIGVTALRM, SIGPROF };
	struct timer_event *timer = &event->timer;
	unsigned first = raw->arguments[0];

	event_retype(event, EVENT_TIMER);
	timer->kind = TIMER_POSIX;
	timer->value_ns = raw->state.timer.value_ns;
	timer->interval_ns = raw->state.timer.interval_ns;
	if (event->via == VIA_ALARM) {
		timer->kind = TIMER_REAL;
		timer->value_ns = first * NS_PER_S;
	} else if (event->via == VIA_SETITIMER) {
		timer->kind = MIN(first, TIMER_PROF);
	} else if (event->via == VIA_TIMER_CREATE) {
		timer->id = raw->state.timer.id;
		timer->signo = raw->state.timer.signo;
		timer->target_tid = raw->state.timer.target_tid;
		timer->clock = first;
	} else {
		timer->id = first;
	}
	if (timer->kind != TIMER_POSIX)
		timer->signo = interval_signals[timer->kind];
	timer->armed = timer->value_ns;
	return raw->state.valid || event->via == VIA_ALARM || event->via == VIA_TIMER_DELETE;
}

static enum descriptor_part descriptor_change(enum via via, uint32_t request)
{
	if (via == VIA_IOCTL)
		return request == FIOASYNC ? DESCRIPTOR_ASYNC : DESCRIPTOR_OWNER;
	if (request == F_SETOWN || request == F_SETOWN_EX)
		return DESCRIPTOR_OWNER;
	return request == F_SETSIG ? DESCRIPTOR_SIGNO : DESCRIPTOR_ASYNC;
}

static bool descriptor_decode(const struct raw_call *raw, struct event *event)
{
	struct descriptor_event *descriptor = &event->descriptor;
	uint32_t request = raw->arguments[1];

	event_retype(event, EVENT_DESCRIPTOR);
	*descriptor = (struct descriptor_event){
		.fd = raw->arguments[0],
		.file = raw->state.descriptor.file,
		.changed = descriptor_change(event->via, request),
		.known = raw->state.descriptor.known,
		.async = raw->state.descriptor.async,
		.owner = raw->state.descriptor.owner,
		.owner_scope = raw->state.descriptor.owner_scope,
		.signo = raw->state.descriptor.signo,
		.close_on_exec = raw->state.descriptor.close_on_exec,
	};
	/* These make the caller the owner, unless there is one already. */
	if (event->via == VIA_FCNTL && (request == F_SETLEASE || request == F_NOTIFY) &&
	    !(descriptor->known & DESCRIPTOR_OWNER)) {
		descriptor->known |= DESCRIPTOR_OWNER;
		descriptor->owner = event->pid;
	}
	return raw->state.valid;
}

/* Only an event with sigtrap signals by itself; others are armed later, with fcntl. */
static bool perf_decode(const struct raw_call *raw, struct event *event)
{
	event_retype(event, EVENT_DESCRIPTOR);
	event->descriptor = (struct descriptor_event){
		.fd = raw->result,
		.file = raw->state.descriptor.file,
		.changed = DESCRIPTOR_ASYNC | DESCRIPTOR_OWNER | DESCRIPTOR_SIGNO,
		.known = DESCRIPTOR_ASYNC | DESCRIPTOR_OWNER | DESCRIPTOR_SIGNO,
		.async = true,
		.owner = (pid_t)raw->arguments[1] ?: event->tid,
		.owner_scope = SCOPE_THREAD,
		.signo = SIGTRAP,
		.close_on_exec = raw->arguments[4] & PERF_FLAG_FD_CLOEXEC,
	};
	return raw->state.valid && raw->state.descriptor.async;
}

static bool prctl_decode(const struct raw_call *raw, struct event *event)
{
	int request = raw->arguments[0];

	if (request == PR_SET_PDEATHSIG) {
		event_retype(event, EVENT_PARENT_DEATH);
		event->parent_death.signo = raw->arguments[1];
	} else if (request == PR_SET_SECCOMP) {
		event_retype(event, EVENT_SECCOMP);
		event->seccomp.strict = raw->arguments[1] == SECCOMP_MODE_STRICT;
	} else {
		event_retype(event, EVENT_CREDENTIALS);
	}
	return true;
}

static bool limit_decode(const struct raw_call *raw, const struct identity *caller,
			 struct event *event)
{
	pid_t other = event->via == VIA_PRLIMIT ? raw->arguments[0] : 0;

	event_retype(event, EVENT_LIMIT);
	event->limit.resource = raw->arguments[raw->call->request_argument];
	event->limit.soft = raw->state.limit.soft;
	event->limit.hard = raw->state.limit.hard;
	if (other && (raw->state.target_pid ?: other) != event->pid) {
		event->limit.setter = caller;
		event_aim(event, &raw->state, other, other);
	}
	return raw->state.valid;
}

static bool trace_decode(const struct raw_call *raw, const struct identity *caller,
			 struct event *event)
{
	int request = event->via == VIA_PTRACE ? (int)raw->arguments[0] : PTRACE_POKEDATA;
	pid_t target = raw->arguments[event->via == VIA_PTRACE];
	pid_t caller_pid = event->pid;

	event_retype(event, EVENT_TRACE);
	event_aim(event, &raw->state, target, target);
	event->trace.tracer = caller;
	if (request == PTRACE_ATTACH || request == PTRACE_SEIZE)
		event->trace.step = TRACE_ATTACH;
	else if (request == PTRACE_SETOPTIONS)
		event->trace.step = TRACE_OPTIONS;
	else
		event->trace.step = request == PTRACE_DETACH ? TRACE_DETACH : TRACE_WRITE;
	if (request == PTRACE_SEIZE || request == PTRACE_SETOPTIONS)
		event->trace.exit_kill = raw->arguments[3] & PTRACE_O_EXITKILL;
	return event->pid != caller_pid;
}

bool call_decode(const struct raw_call *raw, const struct identity *caller, struct event *event)
{
	event->via = raw->call->via;
	if (via_is_send(event->via))
		return send_decode(raw, caller, event);
	if (raw->result < 0 || !watched_call_matters(raw->call, raw->arguments))
		return false;

	switch (event->via) {
	case VIA_SIGACTION:
		return action_decode(raw, event);
	case VIA_SIGALTSTACK:
		event_retype(event, EVENT_ALTSTACK);
		event->altstack.base = raw->state.altstack.base;
		event->altstack.size = raw->state.altstack.size;
		return raw->state.valid;
	case VIA_SETITIMER ... VIA_TIMER_DELETE:
		return timer_decode(raw, event);
	case VIA_FCNTL:
	case VIA_IOCTL:
		return descriptor_decode(raw, event);
	case VIA_PERF_EVENT_OPEN:
		return perf_decode(raw, event);
	case VIA_PRCTL:
		return prctl_decode(raw, event);
	case VIA_SETRLIMIT:
	case VIA_PRLIMIT:
		return limit_decode(raw, caller, event);
	case VIA_SETUID ... VIA_CAPSET:
		event_retype(event, EVENT_CREDENTIALS);
		return true;
	case VIA_SECCOMP:
		event_retype(event, EVENT_SECCOMP);
		event->seccomp.strict = (int)raw->arguments[0] == SECCOMP_SET_MODE_STRICT;
		return true;
	case VIA_PTRACE:
	case VIA_VM_WRITE:
		return trace_decode(raw, caller, event);
	case VIA_SIGWAIT:
		event_retype(event, EVENT_DELIVERY);
		event->delivery.signo = raw->result;
		event->delivery.action = ACTION_READ;
		return true;
	default:
		return false;
	}
}

static enum via kernel_origin(int signo)
{
	switch (signo) {
	case SIGALRM:
	case SIGVTALRM:
	case SIGPROF:
		return VIA_ITIMER;
	case SIGIO:
	case SIGURG:
		return VIA_DESCRIPTOR;
	case SIGXCPU:
		return VIA_LIMIT;
	case SIGINT:
	case SIGQUIT:
	case SIGTSTP:
	case SIGTTIN:
	case SIGTTOU:
	case SIGWINCH:
		return VIA_TERMINAL;
	case SIGSEGV: /* a general protection fault; a failed signal frame looks the same */
	case SIGBUS:
	case SIGTRAP:
		return VIA_FAULT;
	default:
		return VIA_KERNEL;
	}
}

enum via via_from_siginfo(int signo, int code)
{
	static const uint64_t faults = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) |
				       SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |
				       SIGNAL_BIT(SIGTRAP);

	switch (code) {
	case SI_USER:
		return VIA_KILL;
	case SI_TKILL:
		return VIA_TGKILL;
	case SI_TIMER:
		return VIA_POSIX_TIMER;
	case SI_MESGQ:
		return VIA_MESSAGE_QUEUE;
	case SI_SIGIO:
		return VIA_DESCRIPTOR;
	case SI_KERNEL:
		return kernel_origin(signo);
	default:
		break;
	}
	if (code < 0)
		return VIA_SIGQUEUE;
	if (signo == SIGCHLD)
		return VIA_CHILD;
	if (signo == SIGSYS)
		return code == SIGSYS_SECCOMP ? VIA_SECCOMP : VIA_KERNEL;
	if (signo == SIGTRAP && code == SIGTRAP_PERF)
		return VIA_PERF_TRAP;
	return signal_is_valid(signo) && faults & SIGNAL_BIT(signo) ? VIA_FAULT : VIA_DESCRIPTOR;
}

enum interruption interruption_of(int64_t result, enum action action, uint64_t flags)
{
	bool handled = action == ACTION_HANDLER;

	switch (-result) {
	case EINTR:
		return INTERRUPTED_EINTR;
	case ERESTARTSYS:
		return handled && !(flags & SA_RESTART) ? INTERRUPTED_EINTR : INTERRUPTED_RESTART;
	case ERESTARTNOHAND:
	case ERESTART_RESTARTBLOCK:
		return handled ? INTERRUPTED_EINTR : INTERRUPTED_RESTART;
	case ERESTARTNOINTR:
		return INTERRUPTED_RESTART;
	default:
		return INTERRUPTED_NOTHING;
	}
}

enum action action_of(uint64_t handler)
{
	if (handler == (uintptr_t)SIG_DFL)
		return ACTION_DEFAULT;
	return handler == (uintptr_t)SIG_IGN ? ACTION_IGNORE : ACTION_HANDLER;
}
