/* Passes the launcher's signals on to its command, once each, in their senders' names. */
#pragma once

#include "core/event.h"

#include <sys/signalfd.h>

struct relay;

/* Starts a witness in our process group, which tells group sends from those aimed at us alone. */
struct relay *relay_new(pid_t command);
void relay_free(struct relay *relay);

/* Takes a probe's event about a signal that we received: it knows the sender best. */
void relay_note(struct relay *relay, const struct event *event);

/* No signal that has yet to be passed on was sent before `time`. */
void relay_note_quiet(struct relay *relay, uint64_t time);

/* Passes a signal on unless the command got it too. Returns its event if it did, or NULL. */
const struct event *relay_pass(struct relay *relay, const struct signalfd_siginfo *info);

/* Rewrites a signal that we sent, so that it names whoever sent it to us. */
void relay_credit(struct relay *relay, struct event *event);

/*
 * Passes on a pending stop signal. Returns true once the command has stopped for it; the caller
 * then saves its work and calls relay_stop, which returns when the job is continued.
 */
bool relay_should_stop(struct relay *relay);
void relay_stop(struct relay *relay);

/* The stop signals, which the caller leaves blocked and unread. */
void relay_stop_signals(sigset_t *set);
