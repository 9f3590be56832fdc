/* The launcher as a transparent wrapper: signals and job control. */
#include "sigwatch/watch/relay.h"

#include "probes/calls.h"
#include "probes/helper.h"
#include "probes/proc/proc.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * A group send reaches the witness before us. A service manager, which asks each process in turn
 * to end, may reach it just after.
 */
#define WITNESS_PATIENCE_NS (10 * NS_PER_MS)
#define PATIENT_SIGNALS \
	(SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGQUIT))
#define QUEUE_MAX 256
#define WITNESS_TIMEOUT_MS 1000

/* A command that has not stopped by then has caught or ignored the signal. */
#define STOP_PATIENCE_NS (2 * NS_PER_S)

/* Audit's clock is coarse. */
#define NOTE_LEAD_MAX_NS (20 * NS_PER_MS)

/* We look for signals more often than this, unless we are stopped. */
#define PROMPT_NS (500 * NS_PER_MS)

static const int stop_signals[] = { SIGTSTP, SIGTTIN, SIGTTOU };

struct relay {
	pid_t command;
	pid_t witness;
	int channel;
	GQueue notes;  /* of events, newest first */
	GQueue passed; /* of events that no probe has reported yet, newest first */
	const struct event *credited;
	uint64_t stop_asked_at;
	uint64_t quiet_at;
};

/* It inherits our mask, so signals stay pending in it until we ask. */
[[noreturn]] static void witness_run(int channel)
{
	int signo;

	/* Killing us by name must not look like a group send. */
	channel = helper_begin("signal-witness", channel);
	while (read(channel, &signo, sizeof(signo)) == sizeof(signo)) {
		struct timespec patience = { 0, PATIENT_SIGNALS & SIGNAL_BIT(signo)
							? WITNESS_PATIENCE_NS
							: 0 };
		sigset_t set;

		sigemptyset(&set);
		sigaddset(&set, signo);
		signo = sigtimedwait(&set, NULL, &patience);
		send(channel, &signo, sizeof(signo), MSG_NOSIGNAL);
	}
	_exit(0);
}

struct relay *relay_new(pid_t command)
{
	struct relay *relay = g_new0(struct relay, 1);
	int ends[2] = { -1, -1 };

	relay->command = command;
	relay->quiet_at = clock_now();
	/* Without a witness every signal is passed on, which at worst doubles a group send. */
	if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		relay->witness = fork();
		if (!relay->witness)
			witness_run(ends[1]);
	}
	descriptor_close(&ends[1]);
	relay->channel = ends[0];
	return relay;
}

void relay_free(struct relay *relay)
{
	if (!relay)
		return;
	descriptor_close(&relay->channel);
	if (relay->witness > 0) {
		kill(relay->witness, SIGKILL);
		waitpid(relay->witness, NULL, 0);
	}
	g_queue_clear_full(&relay->notes, (GDestroyNotify)event_unref);
	g_queue_clear_full(&relay->passed, (GDestroyNotify)event_unref);
	event_unref(relay->credited);
	g_free(relay);
}

static bool command_got_it_too(struct relay *relay, int signo)
{
	struct pollfd answer = { relay->channel, POLLIN, 0 };
	int seen = 0;

	/* Drops an answer that came too late for its question. */
	recv(relay->channel, &seen, sizeof(seen), MSG_DONTWAIT);
	return send(relay->channel, &signo, sizeof(signo), MSG_NOSIGNAL) > 0 &&
	       poll(&answer, 1, WITNESS_TIMEOUT_MS) > 0 &&
	       read(relay->channel, &seen, sizeof(seen)) > 0 && seen == signo &&
	       getpgid(relay->command) == getpgrp();
}

static const struct event *event_enqueue(GQueue *queue, const struct event *event)
{
	if (queue->length == QUEUE_MAX)
		event_unref(g_queue_pop_tail(queue));
	g_queue_push_head(queue, (void *)event_copy(event));
	return g_queue_peek_head(queue);
}

/* Takes out the oldest about `signo`, and with `info` the oldest from `since` that fits. */
static const struct event *event_dequeue(GQueue *queue, int signo,
					 const struct signalfd_siginfo *info, uint64_t since)
{
	for (GList *at = queue->tail; at; at = at->prev) {
		const struct event *event = at->data;
		const struct signal_event *signal = &event->signal;
		pid_t shown = signal->claimed_pid ?: signal->sender ? signal->sender->pid : 0;

		if (signal->signo != signo ||
		    (info &&
		     (event->time + NOTE_LEAD_MAX_NS < since || signal->code != info->ssi_code ||
		      (via_is_send(event->via) && shown != (pid_t)info->ssi_pid))))
			continue;
		g_queue_delete_link(queue, at);
		return event;
	}
	return NULL;
}

void relay_note(struct relay *relay, const struct event *event)
{
	if (event->signal.signo != SIGCHLD &&
	    (event->signal.result == RESULT_QUEUED || event->signal.result == RESULT_SENT))
		event_enqueue(&relay->notes, event);
}

void relay_note_quiet(struct relay *relay, uint64_t time)
{
	relay->quiet_at = time;
}

/* A process that began while the signal waited may only have taken over the sender's pid. */
static const struct identity *sender_identify(const struct relay *relay,
					      const struct signalfd_siginfo *info)
{
	const struct identity *holder = proc_identity(info->ssi_pid);
	uint64_t waited = clock_now() - relay->quiet_at;
	struct identity bare = IDENTITY_UNKNOWN;

	if (holder->comm && (waited < PROMPT_NS || holder->start_time < proc_ticks_ago(waited)))
		return holder;
	identity_unref(holder);
	bare.pid = info->ssi_pid;
	bare.uid = info->ssi_uid;
	return identity_new(&bare);
}

const struct event *relay_pass(struct relay *relay, const struct signalfd_siginfo *info)
{
	int signo = info->ssi_signo;
	struct event event = event_blank(EVENT_SIGNAL, FROM_RECORDER, clock_now(), relay->command,
					 relay->command);
	const struct identity *sender = NULL;

	/* The witness is asked first, so that nothing stays pending in it. */
	if (command_got_it_too(relay, signo))
		return NULL;
	/* What the command sends its parent, and our own CPU limit, are not for the command. */
	if (info->ssi_code <= 0 ? (pid_t)info->ssi_pid == relay->command : signo == SIGXCPU)
		return NULL;

	const struct event *note = event_dequeue(&relay->notes, signo, info, relay->quiet_at);

	event.via = via_from_siginfo(signo, info->ssi_code);
	if (note) {
		event.via = note->via;
		sender = identity_ref(note->signal.sender);
		event.signal.sender_tid = note->signal.sender_tid;
	} else if (event.via == VIA_SIGQUEUE) {
		event.signal.claimed_pid = info->ssi_pid;
	} else if (via_is_send(event.via) && info->ssi_pid) {
		sender = sender_identify(relay, info);
	}
	event.signal.signo = signo;
	event.signal.code = info->ssi_code;
	event.signal.result = RESULT_SENT;
	event.signal.sender = sender;
	event.signal.relayed = true;

	const struct event *passed = event_enqueue(&relay->passed, &event);

	identity_unref(sender);
	event_unref(note);
	if (info->ssi_code == SI_QUEUE)
		sigqueue(relay->command, signo,
			 (union sigval){ .sival_ptr = GSIZE_TO_POINTER(info->ssi_ptr) });
	else
		kill(relay->command, signo);
	return passed;
}

void relay_credit(struct relay *relay, struct event *event)
{
	int signo = event->signal.signo;
	const struct event *passed = event_dequeue(&relay->passed, signo, NULL, 0);

	if (!passed)
		return;
	event_unref(relay->credited);
	relay->credited = passed;
	/* A tracer sees only deliveries, and so never those that merged into this one. */
	for (GList *at = relay->passed.head, *next; at; at = next) {
		const struct event *other = at->data;

		next = at->next;
		if (event->from == FROM_PTRACE && signo <= SIGSYS && other->signal.signo == signo &&
		    other->time < event->time) {
			g_queue_delete_link(&relay->passed, at);
			event_unref(other);
		}
	}
	event->via = passed->via;
	event->signal.code = passed->signal.code;
	event->signal.sender = passed->signal.sender;
	event->signal.sender_tid = passed->signal.sender_tid;
	event->signal.claimed_pid = passed->signal.claimed_pid;
	event->signal.relayed = true;
}

void relay_stop_signals(sigset_t *set)
{
	sigemptyset(set);
	for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
		sigaddset(set, stop_signals[i]);
}

static int stop_signal_pending(void)
{
	sigset_t pending;

	sigpending(&pending);
	for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
		if (sigismember(&pending, stop_signals[i]))
			return stop_signals[i];
	return 0;
}

/* A foreground command that suspends itself means to give the shell its prompt back. */
static bool own_suspension_follow(struct relay *relay)
{
	siginfo_t stopped = { 0 };

	if (waitid(P_PID, relay->command, &stopped, WSTOPPED | WNOHANG | WNOWAIT) ||
	    !stopped.si_pid || stopped.si_status != SIGTSTP ||
	    tcgetpgrp(STDERR_FILENO) != getpgrp())
		return false;
	/* Taking the notice makes this happen once for each stop. */
	waitid(P_PID, relay->command, &stopped, WSTOPPED | WNOHANG);
	return !raise(SIGTSTP);
}

/*
 * Our own stop signal stays pending while the command decides. A SIGCONT discards it, so we can
 * never stop after the job has been continued.
 */
bool relay_should_stop(struct relay *relay)
{
	struct signalfd_siginfo info = { .ssi_signo = stop_signal_pending(),
					 .ssi_code = SI_KERNEL };
	siginfo_t stopped = { 0 };
	sigset_t set;

	if (!info.ssi_signo) {
		relay->stop_asked_at = 0;
		return own_suspension_follow(relay);
	}
	if (!relay->stop_asked_at) {
		relay->stop_asked_at = clock_now();
		relay_pass(relay, &info);
	}
	if (!waitid(P_PID, relay->command, &stopped, WSTOPPED | WNOHANG | WNOWAIT) &&
	    stopped.si_pid)
		return true;
	if (clock_now() - relay->stop_asked_at > STOP_PATIENCE_NS) {
		relay_stop_signals(&set);
		sigtimedwait(&set, NULL, &(struct timespec){ 0 });
	}
	return false;
}

void relay_stop(struct relay *relay)
{
	sigset_t set;

	relay_stop_signals(&set);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	relay->stop_asked_at = 0;
}
