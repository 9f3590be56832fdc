/* Restarts the calls that only tracing interrupted. */
#include "probes/ptrace/restart.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's own result for "run it again, unless a handler runs first". */
#define ERESTARTNOHAND 514

#define TIMEOUT_NONE UINT64_MAX
#define TIMEOUT_UNKNOWN (UINT64_MAX - 1)

/* How long a call whose timeout can't be read is restarted, before it gets its EINTR. */
#define PATIENCE_NS (10 * NS_PER_S)

/* An escort costs a thread a few percent of its time at most. */
#define ESCORT_NS_PER_STOP (500 * NS_PER_US)
#define ESCORT_MAX 256

enum timeout_form {
	NO_TIMEOUT,
	MILLISECONDS,
	TIMESPEC, /* of the caller's word size */
	TIMESPEC_64,
	SOCKET_RECEIVE,
	SOCKET_SEND,
	OUT_OF_REACH,
};

/* The calls that fail with EINTR where no handler runs, having done nothing. */
static const struct fragile_call {
	const char *name;
	enum timeout_form form;
	int argument; /* the timeout, or the socket */
	int timeout_result;
} fragile_calls[] = {
	{ "epoll_wait", MILLISECONDS, 3, 0 },
	{ "epoll_pwait", MILLISECONDS, 3, 0 },
	{ "epoll_pwait2", TIMESPEC_64, 3, 0 },
	{ "io_getevents", TIMESPEC, 4, 0 },
	{ "io_uring_enter", OUT_OF_REACH },
	{ "rt_sigtimedwait", TIMESPEC, 2, -EAGAIN },
	{ "rt_sigtimedwait_time64", TIMESPEC_64, 2, -EAGAIN },
	{ "semop", NO_TIMEOUT },
	{ "semtimedop", TIMESPEC, 3, -EAGAIN },
	{ "semtimedop_time64", TIMESPEC_64, 3, -EAGAIN },
	{ "ipc", OUT_OF_REACH },
	{ "socketcall", OUT_OF_REACH },
	{ "accept", SOCKET_RECEIVE, 0, -EAGAIN },
	{ "accept4", SOCKET_RECEIVE, 0, -EAGAIN },
	{ "read", SOCKET_RECEIVE, 0, -EAGAIN },
	{ "readv", SOCKET_RECEIVE, 0, -EAGAIN },
	{ "recvfrom", SOCKET_RECEIVE, 0, -EAGAIN },
	{ "recvmsg", SOCKET_RECEIVE, 0, -EAGAIN },
	{ "recvmmsg", SOCKET_RECEIVE, 0, -EAGAIN },
	{ "connect", SOCKET_SEND, 0, -EINPROGRESS },
	{ "write", SOCKET_SEND, 0, -EAGAIN },
	{ "writev", SOCKET_SEND, 0, -EAGAIN },
	{ "sendto", SOCKET_SEND, 0, -EAGAIN },
	{ "sendmsg", SOCKET_SEND, 0, -EAGAIN },
	{ "sendmmsg", SOCKET_SEND, 0, -EAGAIN },
	{ "sendfile", SOCKET_SEND, 0, -EAGAIN },
};

static bool is_socket(pid_t tid, int fd)
{
	g_autofree char *object = proc_descriptor_object(tid, fd);

	return object && g_str_has_prefix(object, "socket:");
}

/* The call that the thread was interrupted in, whether or not we have marked it for a restart. */
static const struct fragile_call *fragile_call_of(const struct thread *thread)
{
	const struct machine *machine = &thread->machine;

	if (machine->call < 0 || (machine->result != -EINTR && machine->result != -ERESTARTNOHAND))
		return NULL;

	const char *name = machine_call_name(machine);

	for (size_t i = 0; i < G_N_ELEMENTS(fragile_calls); i++) {
		const struct fragile_call *call = &fragile_calls[i];
		bool needs_socket = call->form == SOCKET_RECEIVE || call->form == SOCKET_SEND;

		if (g_str_equal(call->name, name))
			return !needs_socket || is_socket(thread->tid,
							  machine->arguments[call->argument])
				       ? call
				       : NULL;
	}
	return NULL;
}

static uint64_t timeout_from(uint64_t seconds, uint64_t ns)
{
	return seconds > UINT32_MAX ? TIMEOUT_NONE : seconds * NS_PER_S + ns;
}

static uint64_t timespec_read(pid_t tid, uint64_t address, bool narrow)
{
	uint32_t words[2];
	uint64_t longs[2];

	if (!address)
		return TIMEOUT_NONE;
	if (narrow && memory_read(tid, address, words, sizeof(words)))
		return timeout_from(words[0], words[1]);
	if (!narrow && memory_read(tid, address, longs, sizeof(longs)))
		return timeout_from(longs[0], (uint32_t)longs[1]);
	return TIMEOUT_UNKNOWN;
}

/* Taking a copy of a socket moves it into the taker's net_cls and net_prio cgroups. */
static bool borrowing_is_harmless(pid_t pid)
{
	g_autofree char *theirs = proc_read(pid, "cgroup", NULL);
	g_autofree char *ours = proc_read(getpid(), "cgroup", NULL);

	return theirs && (!strstr(theirs, "net_") || !g_strcmp0(theirs, ours));
}

static uint64_t socket_timeout(pid_t pid, int fd, int option)
{
	struct timeval timeout;
	socklen_t size = sizeof(timeout);

	if (!borrowing_is_harmless(pid))
		return TIMEOUT_UNKNOWN;

	auto_close int process = syscall(SYS_pidfd_open, pid, 0);
	auto_close int copy = syscall(SYS_pidfd_getfd, process, fd, 0);

	if (getsockopt(copy, SOL_SOCKET, option, &timeout, &size) < 0)
		return TIMEOUT_UNKNOWN;
	return timeout_from(timeout.tv_sec, timeout.tv_usec * NS_PER_US) ?: TIMEOUT_NONE;
}

static uint64_t timeout_read(const struct thread *thread, const struct fragile_call *call)
{
	uint64_t argument = thread->machine.arguments[call->argument];

	switch (call->form) {
	case NO_TIMEOUT:
		return TIMEOUT_NONE;
	case MILLISECONDS:
		return (int)argument < 0 ? TIMEOUT_NONE : (int)argument * NS_PER_MS;
	case TIMESPEC:
	case TIMESPEC_64:
		return timespec_read(thread->tid, argument,
				     call->form == TIMESPEC && thread->machine.compat_call);
	case SOCKET_RECEIVE:
		return socket_timeout(thread->process->pid, argument, SO_RCVTIMEO);
	case SOCKET_SEND:
		return socket_timeout(thread->process->pid, argument, SO_SNDTIMEO);
	default:
		return TIMEOUT_UNKNOWN;
	}
}

/* Unless its entry was seen, a call is timed from its first interruption: late, never early. */
static void deadline_set(struct thread *thread, const struct fragile_call *call)
{
	struct tracer *tracer = thread->process->tracer;
	uint64_t timeout = timeout_read(thread, call);
	bool exact = timeout != TIMEOUT_UNKNOWN;

	if (timeout == TIMEOUT_NONE)
		return;
	thread->restart = (struct restart){
		.deadline = (thread->call_began ?: tracer->now) + (exact ? timeout : PATIENCE_NS),
		.exact = exact,
		.timeout_result = call->timeout_result,
	};
	tracer->restarting = g_list_prepend(tracer->restarting, thread);
}

/*
 * A thread can be woken for a signal that another then takes, and fail without ever stopping. That
 * shows only at the exit of its call, so one that has been woken before is followed for a while.
 */
static void escort_extend(struct thread *thread)
{
	uint64_t now = thread->process->tracer->now;
	uint64_t earned = (now - thread->escort_time) / ESCORT_NS_PER_STOP;

	if (thread->process->living < 2)
		return;
	thread->escort = MIN(thread->escort + earned, ESCORT_MAX);
	thread->escort_time += earned * ESCORT_NS_PER_STOP;
}

void restart_interrupted(struct thread *thread)
{
	const struct fragile_call *call = fragile_call_of(thread);
	const struct restart *restart = &thread->restart;

	if (!call)
		return;
	escort_extend(thread);
	if (!restart->deadline)
		deadline_set(thread, call);
	if (!restart->deadline || thread->process->tracer->now < restart->deadline) {
		machine_set_result(thread->tid, &thread->machine, -ERESTARTNOHAND);
		return;
	}
	machine_set_result(thread->tid, &thread->machine,
			   restart->exact ? restart->timeout_result : -EINTR);
	machine_drop_call(thread->tid, &thread->machine);
	restart_forget(thread);
}

void restart_call_ended(struct thread *thread)
{
	if (!fragile_call_of(thread)) {
		thread->escort -= MIN(thread->escort, 2);
		restart_forget(thread);
		return;
	}
	/*
	 * The result can't be changed here: if another thread takes the signal, this one never
	 * reaches the code that restarts calls, and would see the kernel's private number. This
	 * request makes it stop in that code.
	 */
	ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
	thread->restart.woken = false;
}

void restart_stopped(struct thread *thread)
{
	if (fragile_call_of(thread)) {
		machine_set_result(thread->tid, &thread->machine, -EINTR);
		machine_drop_call(thread->tid, &thread->machine);
	}
	restart_forget(thread);
}

void restart_forget(struct thread *thread)
{
	struct tracer *tracer = thread->process->tracer;

	if (thread->restart.deadline)
		tracer->restarting = g_list_remove(tracer->restarting, thread);
	thread->restart = (struct restart){ 0 };
}

uint64_t restart_expire(struct tracer *tracer)
{
	uint64_t next = UINT64_MAX;

	for (GList *link = tracer->restarting; link; link = link->next) {
		struct thread *thread = link->data;
		struct restart *restart = &thread->restart;

		if (!restart->exact || restart->woken)
			continue;
		if (restart->deadline > tracer->now) {
			next = MIN(next, restart->deadline);
			continue;
		}
		ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
		restart->woken = true;
		thread->process->disturbed_time = tracer->now;
	}
	return next;
}
