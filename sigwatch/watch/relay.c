/* The launcher as a transparent wrapper: signals and job control. */
#include "sigwatch/watch/relay.h"

#include "probes/calls.h"
#include "probes/helper.h"
#include "probes/proc/proc.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A sender that walks a list of processes, as systemd does, may reach the witness just after us. */
#define WITNESS_PATIENCE_NS (10 * NS_PER_MS)
#define WITNESS_TIMEOUT_MS 1000

/* A command that has not stopped by then has caught or ignored the signal. */
#define STOP_PATIENCE_NS (2 * NS_PER_S)

/* A probe's note older than this is about an earlier signal. */
#define NOTE_AGE_MAX_NS NS_PER_S

static const int stop_signals[] = { SIGTSTP, SIGTTIN, SIGTTOU };

struct relay {
	pid_t command;
	pid_t witness;
	int channel;
	const struct event *notes[SIGNAL_MAX + 1];
	const struct event *passed[SIGNAL_MAX + 1];
	uint64_t stop_asked_at;
};

/* It inherits our mask, so signals stay pending in it until we ask. */
static G_NORETURN void witness_run(int channel)
{
	int signo;

	/* Killing us by name must not look like a group send. */
	channel = helper_begin("signal-witness", channel);
	while (read(channel, &signo, sizeof(signo)) == sizeof(signo)) {
		struct timespec patience = { 0, WITNESS_PATIENCE_NS };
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
	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		event_unref(relay->notes[signo]);
		event_unref(relay->passed[signo]);
	}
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

static void event_replace(const struct event **kept, const struct event *event)
{
	event_unref(*kept);
	*kept = event_copy(event);
}

void relay_note(struct relay *relay, const struct event *event)
{
	if (signal_is_valid(event->signal.signo) && event->signal.signo != SIGCHLD &&
	    event->signal.result != RESULT_DENIED && event->signal.result != RESULT_MERGED)
		event_replace(&relay->notes[event->signal.signo], event);
}

const struct event *relay_pass(struct relay *relay, const struct signalfd_siginfo *info)
{
	int signo = info->ssi_signo;
	const struct event *note = relay->notes[signo];
	struct event event = event_blank(EVENT_SIGNAL, FROM_RECORDER, clock_now(), relay->command,
					 relay->command);
	const struct identity *sender = NULL;

	/* What the command sends its parent is not for the command. */
	if ((info->ssi_code <= 0 && (pid_t)info->ssi_pid == relay->command) ||
	    command_got_it_too(relay, signo))
		return NULL;
	event.via = via_from_siginfo(signo, info->ssi_code);
	if (note && event.time - note->time < NOTE_AGE_MAX_NS) {
		event.via = note->via;
		sender = identity_ref(note->signal.sender);
		event.signal.sender_tid = note->signal.sender_tid;
	} else if (event.via == VIA_SIGQUEUE) {
		event.signal.claimed_pid = info->ssi_pid;
	} else if (via_is_send(event.via) && info->ssi_pid) {
		sender = proc_identity(info->ssi_pid);
	}
	event.signal.signo = signo;
	event.signal.code = info->ssi_code;
	event.signal.result = RESULT_SENT;
	event.signal.sender = sender;
	event.signal.relayed = true;
	event_replace(&relay->passed[signo], &event);
	identity_unref(sender);
	if (info->ssi_code == SI_QUEUE)
		sigqueue(relay->command, signo,
			 (union sigval){ .sival_ptr = GSIZE_TO_POINTER(info->ssi_ptr) });
	else
		kill(relay->command, signo);
	return relay->passed[signo];
}

void relay_credit(const struct relay *relay, struct event *event)
{
	const struct event *passed =
		signal_is_valid(event->signal.signo) ? relay->passed[event->signal.signo] : NULL;

	if (!passed)
		return;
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
		return false;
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
