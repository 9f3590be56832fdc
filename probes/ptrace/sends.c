/* Follows the kill family from entry to exit, and matches deliveries to those calls. */
#include "probes/ptrace/sends.h"

#include "probes/ptrace/capture.h"
#include "probes/ptrace/pids.h"

#include <errno.h>
#include <linux/capability.h>
#include <unistd.h>

#define ANNOUNCED_MAX 65536

/* Flags of pidfd_send_signal, from Linux 6.9. */
#define PIDFD_TO_THREAD 1
#define PIDFD_TO_GROUP 4

/* What a signal's siginfo says of its sender. */
struct stamp {
	int signo;
	int code;
	pid_t pid;
};

struct receiver {
	pid_t pid;
	struct stamp stamp;
	enum signal_result result; /* if the call succeeds */
	enum action action;
	bool blocked;
	bool announced;
};

struct send {
	struct event event; /* as if the call succeeded */
	bool chosen_stamp;  /* the caller supplied the siginfo */
	struct capture *capture;
	GArray *receivers;
};

static pid_t pidfd_resolve(pid_t tid, int fd)
{
	g_autofree char *name = g_strdup_printf("fdinfo/%d", fd);
	g_autofree char *info = proc_read(tid, name, NULL);
	g_autofree char *object = proc_descriptor_object(tid, fd);
	const char *line = info ? strstr(info, "\nPid:") : NULL;

	if (line)
		return MAX(atoi(line + strlen("\nPid:")), 0);
	return object && g_str_has_prefix(object, "/proc/") ? atoi(object + strlen("/proc/")) : 0;
}

static pid_t process_of(const struct tracer *tracer, pid_t tid)
{
	const struct thread *thread = thread_find(tracer, tid);
	struct proc_status status;

	if (thread)
		return thread->process->pid;
	return tid && proc_status_read(tid, &status) ? status.pid : tid;
}

/* Puts the event's receiver in our numbers. Returns the process group, if it is aimed at one. */
static pid_t aim(const struct thread *thread, struct event *event)
{
	const uint64_t *arguments = thread->call.arguments;
	struct signal_event *signal = &event->signal;
	pid_t first = arguments[0];

	if (signal->scope == SCOPE_GROUP)
		return first ? pid_resolve(thread->process, -(unsigned)first)
			     : getpgid(thread->tid);
	if (event->via == VIA_PIDFD) {
		event->tid = pidfd_resolve(thread->tid, first);
		if (arguments[3] & PIDFD_TO_GROUP) {
			pid_t group = event->tid;

			signal->scope = SCOPE_GROUP;
			event->tid = 0;
			return group;
		}
		event->pid = process_of(thread->process->tracer, event->tid);
		if (arguments[3] & PIDFD_TO_THREAD || event->pid != event->tid) {
			signal->scope = SCOPE_THREAD;
			signal->code = SI_TKILL;
		}
		return 0;
	}
	event->tid = pid_resolve(thread->process, event->tid);
	event->pid = event->via == VIA_TGKILL || event->via == VIA_TGSIGQUEUE
			     ? pid_resolve(thread->process, first)
			     : process_of(thread->process->tracer, event->tid);
	return 0;
}

static void chosen_stamp_read(const struct thread *thread, struct send *send)
{
	const struct raw_call *raw = &thread->call;
	enum via via = raw->call->via;
	uint64_t address = raw->arguments[raw->call->signal_argument + 1];
	int words[5]; /* signo, errno, code, and the pid at the next multiple of the word size */

	if ((via != VIA_SIGQUEUE && via != VIA_TGSIGQUEUE && via != VIA_PIDFD) || !address ||
	    !memory_read(thread->tid, address, words, sizeof(words)))
		return;
	send->chosen_stamp = true;
	send->event.signal.code = words[2];
	send->event.signal.claimed_pid = words[thread->machine.compat_call ? 3 : 4];
}

static bool stamp_matches(const struct stamp *stamp, const struct stamp *wanted, bool any)
{
	/* Past RLIMIT_SIGPENDING, tgkill's and sigqueue's standard signals lose their siginfo. */
	if (stamp->code < 0 && wanted->code == SI_USER && !wanted->pid)
		any = true;
	/* The kernel clears even a chosen pid that the receiver could not see. */
	return stamp->signo == wanted->signo &&
	       (any || (stamp->code == wanted->code &&
			(stamp->pid == wanted->pid || (!wanted->pid && stamp->code < 0))));
}

static unsigned int announced_count(const struct process *process, const struct stamp *stamp)
{
	unsigned int count = 0;

	for (GList *link = process->announced.head; link; link = link->next)
		count += stamp_matches(link->data, stamp, false);
	return count;
}

static void receiver_add(struct thread *thread, struct send *send, struct process *process)
{
	const struct signal_event *signal = &send->event.signal;
	pid_t tid = signal->scope == SCOPE_THREAD ? send->event.tid : process->pid;
	uint64_t bit = SIGNAL_BIT(signal->signo);
	struct proc_status status = { 0 };
	struct receiver receiver = {
		.pid = process->pid,
		.stamp = { signal->signo, signal->code,
			   send->chosen_stamp ? signal->claimed_pid
					      : pid_as_seen(thread->process, process) },
		.result = RESULT_QUEUED,
	};

	if (tid == thread->tid && !(thread_blocked(thread) & bit))
		process_disposition(process, signal->signo);
	else if (proc_status_read(tid, &status))
		process_learn(process, &status);
	receiver.action = process->dispositions[signal->signo].action;
	receiver.blocked = status.blocked & bit;

	bool shielded = process_is_init(process) && receiver.action == ACTION_DEFAULT &&
			process->pid_namespace == thread->process->pid_namespace;

	if (process->dying ||
	    (!receiver.blocked &&
	     (shielded || process_discards(process, signal->signo, receiver.action))))
		receiver.result = RESULT_IGNORED;
	else if (signal->signo <= SIGSYS && status.pending & bit)
		receiver.result = RESULT_MERGED;
	g_array_append_val(send->receivers, receiver);
}

/* A call to many succeeds if one may be signalled, so its result does not tell who was. */
static bool may_signal(const struct process *sender, const struct process *receiver, int signo)
{
	struct proc_status from, to;

	if (!proc_status_read(sender->pid, &from) || !proc_status_read(receiver->pid, &to))
		return false;
	return from.credentials.capabilities & 1ULL << CAP_KILL ||
	       (signo == SIGCONT && from.session == to.session) ||
	       from.credentials.uid == to.credentials.uid ||
	       from.credentials.euid == to.credentials.uid;
}

static void receivers_find(struct thread *thread, struct send *send, pid_t group)
{
	struct process *sender = thread->process;
	const struct signal_event *signal = &send->event.signal;
	struct process *named = process_find(sender->tracer, send->event.pid);

	if (!signal_is_valid(signal->signo))
		return;
	if (signal->scope != SCOPE_GROUP && signal->scope != SCOPE_ALL) {
		if (named)
			receiver_add(thread, send, named);
		return;
	}

	g_autoptr(GList) processes = tracer_processes(sender->tracer);

	for (GList *link = processes; link; link = link->next) {
		struct process *process = link->data;
		bool aimed_at = signal->scope == SCOPE_GROUP
					? getpgid(process->pid) == group
					: process != sender && !process_is_init(process) &&
						  process->pid_namespace == sender->pid_namespace;

		if (aimed_at && may_signal(sender, process, signal->signo))
			receiver_add(thread, send, process);
	}
}

static void announce(struct tracer *tracer, const struct send *send, struct receiver *receiver)
{
	struct process *process = process_find(tracer, receiver->pid);
	struct event event = send->event;

	if (receiver->announced || !process)
		return;
	receiver->announced = true;
	event.pid = receiver->pid;
	event.tid = event.tid ?: receiver->pid;
	event.signal.result = receiver->result;
	event.signal.action = receiver->action;
	event.signal.blocked = receiver->blocked;
	channel_send_event(tracer->channel, &event, send->capture);

	/* A standard signal can be both on its way to a thread and pending again, but no more. */
	if (event.signal.signo <= SIGSYS && event.signal.scope != SCOPE_THREAD &&
	    announced_count(process, &receiver->stamp) >= 2)
		return;
	g_queue_push_tail(&process->announced,
			  g_memdup2(&receiver->stamp, sizeof(receiver->stamp)));
	if (process->announced.length > ANNOUNCED_MAX)
		g_free(g_queue_pop_head(&process->announced));
}

static void send_free(struct thread *thread)
{
	struct tracer *tracer = thread->process->tracer;
	struct send *send = g_steal_pointer(&thread->send);

	tracer->sends = g_list_remove(tracer->sends, send);
	identity_unref(send->event.signal.sender);
	g_array_unref(send->receivers);
	g_free(send->capture);
	g_free(send);
}

static void send_end(struct thread *thread)
{
	struct tracer *tracer = thread->process->tracer;
	struct send *send = thread->send;
	struct event outcome = thread_event(thread, EVENT_SIGNAL);

	if (thread->call.result == 0 && send->receivers->len) {
		for (guint i = 0; i < send->receivers->len; i++)
			announce(tracer, send, &g_array_index(send->receivers, struct receiver, i));
	} else if (call_decode(&thread->call, NULL, &outcome)) {
		send->event.signal.result = outcome.signal.result;
		channel_send_event(tracer->channel, &send->event, send->capture);
	}
	send_free(thread);
}

/* A standard signal that a thread sends to itself can't fail, which saves a stop. */
static bool success_is_certain(const struct thread *thread)
{
	const struct event *event = &thread->send->event;

	return event->pid == thread->process->pid && event->tid == thread->tid &&
	       (event->via == VIA_KILL || event->via == VIA_TKILL || event->via == VIA_TGKILL) &&
	       (unsigned)event->signal.signo <= SIGSYS;
}

void send_begin(struct thread *thread)
{
	struct tracer *tracer = thread->process->tracer;
	struct send *send = thread->send = g_new0(struct send, 1);

	send->event = thread_event(thread, EVENT_SIGNAL);
	send->receivers = g_array_new(false, false, sizeof(struct receiver));
	call_decode(&thread->call, identity_ref(process_identity(thread->process)), &send->event);

	pid_t group = aim(thread, &send->event);

	chosen_stamp_read(thread, send);
	receivers_find(thread, send, group);
	send->capture = capture_take(thread, CAPTURE_CALLER);
	if (success_is_certain(thread)) {
		send_end(thread);
		return;
	}
	tracer->sends = g_list_append(tracer->sends, send);
	thread->call_end = send_end;
}

void send_abandon(struct thread *thread)
{
	if (!thread->send)
		return;
	/* The result is in its register if the call ran before the thread was killed. */
	thread->call.result = thread->machine.result;
	if (thread->call.result == -ENOSYS)
		send_free(thread);
	else
		send_end(thread);
}

static bool announced_take(struct process *process, const struct stamp *wanted, bool any)
{
	for (GList *link = process->announced.head; link; link = link->next) {
		if (stamp_matches(link->data, wanted, any)) {
			g_free(link->data);
			g_queue_delete_link(&process->announced, link);
			return true;
		}
	}
	return false;
}

static bool claim(struct process *process, const struct stamp *wanted, bool any)
{
	if (announced_take(process, wanted, any))
		return true;
	for (GList *link = process->tracer->sends; link; link = link->next) {
		struct send *send = link->data;

		for (guint i = 0; i < send->receivers->len; i++) {
			struct receiver *receiver =
				&g_array_index(send->receivers, struct receiver, i);

			if (receiver->pid != process->pid || receiver->announced ||
			    !stamp_matches(&receiver->stamp, wanted, any))
				continue;
			announce(process->tracer, send, receiver);
			return announced_take(process, wanted, any);
		}
	}
	return false;
}

bool send_claim(struct process *receiver, int signo, int code, pid_t stamped_pid)
{
	return claim(receiver, &(struct stamp){ signo, code, stamped_pid }, false);
}

bool send_claim_any(struct process *receiver, int signo)
{
	return claim(receiver, &(struct stamp){ signo }, true);
}
