/* Turns the signal state that /proc shows into snapshot events. */
#include "probes/calls.h"
#include "probes/proc/proc.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static struct event snapshot_blank(enum event_type type, pid_t pid, pid_t tid)
{
	struct event event = event_blank(type, FROM_PROC, clock_now(), pid, tid);

	event.snapshot = true;
	return event;
}

static void process_emit(const struct proc_status *status, bool launched, struct event_sink sink)
{
	struct event event = snapshot_blank(EVENT_PROCESS, status->pid, status->pid);

	event.process = (struct process_event){
		.identity = proc_identity(status->pid),
		.launched = launched,
		.group = status->group,
		.session = status->session,
		.ignored = status->ignored,
		.caught = status->caught,
	};
	event_emit(sink, &event);
	identity_unref(event.process.identity);
}

static uint64_t limit_parse(const char *word)
{
	return g_ascii_isdigit(*word) ? strtoull(word, NULL, 10) : UINT64_MAX;
}

/* Unlike prlimit, this file is open to every user. Its rows follow the resources' numbers. */
static void limits_emit(pid_t pid, struct event_sink sink)
{
	static const int resources[] = { RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_STACK, RLIMIT_SIGPENDING,
					 RLIMIT_RTTIME };
	static const size_t title_width = 26;
	g_autofree char *text = proc_read(pid, "limits", NULL);
	g_auto(GStrv) rows = g_strsplit(text ?: "", "\n", -1);

	for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
		struct event event = snapshot_blank(EVENT_LIMIT, pid, pid);
		size_t row = resources[i] + 1;
		char soft[32], hard[32];

		if (row >= g_strv_length(rows) || strlen(rows[row]) < title_width ||
		    sscanf(rows[row] + title_width, "%31s %31s", soft, hard) != 2)
			continue;
		event.limit.resource = resources[i];
		event.limit.soft = limit_parse(soft);
		event.limit.hard = limit_parse(hard);
		if (event.limit.soft != UINT64_MAX)
			event_emit(sink, &event);
	}
}

static void settings_emit(const struct proc_status *status, struct event_sink sink)
{
	struct event event = snapshot_blank(EVENT_CREDENTIALS, status->pid, status->pid);

	event.credentials = status->credentials;
	event_emit(sink, &event);
	limits_emit(status->pid, sink);
	if (status->seccomp_mode) {
		event = snapshot_blank(EVENT_SECCOMP, status->pid, status->pid);
		event.seccomp.strict = status->seccomp_mode == SECCOMP_MODE_STRICT;
		event_emit(sink, &event);
	}
	if (status->tracer) {
		event = snapshot_blank(EVENT_TRACE, status->pid, status->pid);
		event.trace.tracer = proc_identity(status->tracer);
		event_emit(sink, &event);
		identity_unref(event.trace.tracer);
	}
}

struct event proc_thread_event(pid_t tid, const struct proc_status *status)
{
	struct event event = snapshot_blank(EVENT_THREAD, status->pid, tid);

	event.thread.state = status->state == 'R'          ? THREAD_RUNNING
			     : status->state == 'T'        ? THREAD_STOPPED
			     : strchr("ZX", status->state) ? THREAD_ENDED
							   : THREAD_ASLEEP;
	event.thread.name = status->name;
	event.thread.blocked = status->blocked;
	event.thread.pending = status->pending;
	return event;
}

static void threads_emit(pid_t pid, struct event_sink sink)
{
	g_autoptr(GArray) threads = proc_threads(pid);

	for (size_t i = 0; i < threads->len; i++) {
		pid_t tid = g_array_index(threads, pid_t, i);
		struct proc_status status;

		if (!proc_status_read(tid, &status))
			continue;

		struct event event = proc_thread_event(tid, &status);
		event_emit(sink, &event);
	}
}

/* The file does not say whether a timer runs; one that exists is taken to. */
static void timers_emit(pid_t pid, struct event_sink sink)
{
	g_autofree char *text = proc_read(pid, "timers", NULL);

	for (const char *at = text; at && (at = strstr(at, "ID: ")); at++) {
		struct event event = snapshot_blank(EVENT_TIMER, pid, pid);
		struct timer_event *timer = &event.timer;
		char how[16], whom[4], entry[256];

		g_strlcpy(entry, at, sizeof(entry));
		if (sscanf(entry, "ID: %d signal: %d/%*s notify: %15[a-z]/%3[a-z].%d ClockID: %d",
			   &timer->id, &timer->signo, how, whom, &timer->target_tid,
			   &timer->clock) < 5)
			continue;
		timer->kind = TIMER_POSIX;
		timer->armed = true;
		if (g_str_equal(how, "none"))
			timer->signo = 0;
		if (!g_str_equal(whom, "tid"))
			timer->target_tid = 0;
		event_emit(sink, &event);
	}
}

/* Only a copy of the descriptor tells its owner and signal. */
static void descriptor_borrow(pid_t pid, struct descriptor_event *descriptor)
{
	/* Receiving a socket would rewrite its traffic class, which the target would feel. */
	if (!descriptor->object || g_str_has_prefix(descriptor->object, "socket:"))
		return;

	auto_close int process = syscall(SYS_pidfd_open, pid, 0);
	auto_close int copy =
		process < 0 ? -1 : syscall(SYS_pidfd_getfd, process, descriptor->fd, 0);
	struct f_owner_ex owner;

	if (copy < 0 || fcntl(copy, F_GETOWN_EX, &owner))
		return;
	descriptor->known |= DESCRIPTOR_OWNER | DESCRIPTOR_SIGNO;
	descriptor->owner = owner.pid;
	descriptor->owner_scope = owner_scope_of(owner.type);
	descriptor->signo = fcntl(copy, F_GETSIG);
}

static void descriptors_emit(pid_t pid, struct event_sink sink)
{
	g_autoptr(GArray) descriptors = proc_descriptors(pid);

	for (size_t i = 0; i < descriptors->len; i++) {
		int fd = g_array_index(descriptors, int, i);
		int flags = proc_descriptor_flags(pid, fd);

		if (flags < 0 || !(flags & O_ASYNC))
			continue;

		g_autofree char *object = proc_descriptor_object(pid, fd);
		struct event event = snapshot_blank(EVENT_DESCRIPTOR, pid, pid);

		event.descriptor = (struct descriptor_event){ .fd = fd,
							      .object = object,
							      .known = DESCRIPTOR_ASYNC,
							      .async = true,
							      .close_on_exec = flags & O_CLOEXEC };
		descriptor_borrow(pid, &event.descriptor);
		event_emit(sink, &event);
	}
}

bool proc_snapshot(pid_t pid, enum snapshot_part parts, bool launched, struct event_sink sink)
{
	struct proc_status status;

	if (!proc_status_read(pid, &status) || proc_status_is_dead(&status))
		return false;
	if (parts & SNAPSHOT_PROCESS)
		process_emit(&status, launched, sink);
	if (parts & SNAPSHOT_SETTINGS)
		settings_emit(&status, sink);
	if (parts & SNAPSHOT_THREADS)
		threads_emit(pid, sink);
	if (parts & SNAPSHOT_TIMERS)
		timers_emit(pid, sink);
	if (parts & SNAPSHOT_DESCRIPTORS)
		descriptors_emit(pid, sink);
	return true;
}

struct event exit_event_of(enum origin from, uint64_t time, pid_t pid, int wait_status)
{
	struct event event = event_blank(EVENT_EXIT, from, time, pid, pid);

	if (WIFSIGNALED(wait_status)) {
		event.exit.signo = WTERMSIG(wait_status);
		event.exit.core_dumped = WCOREDUMP(wait_status);
	} else {
		event.exit.code = WEXITSTATUS(wait_status);
	}
	return event;
}
