/*
 * The keeper: the process that traces.
 *
 * It has its own name, command line and session, and none of the target's descriptors, so that
 * what ends the recorder passes it by. When the recorder is gone it lets the tracees go; or, if
 * they have the seccomp filter, keeps resuming them in silence until the last has ended.
 */
#pragma once

#include "probes/probe.h"
#include "probes/ptrace/channel.h"

#define KEEPER_NAME "signal-keeper"

struct keeper {
	pid_t pid;
	/* Readable when the channel should be drained. Either side's end of file says that it is
	 * done. */
	int socket;
};

/* Forks it. The caller has no other threads. */
bool keeper_start(struct keeper *keeper, struct channel *channel, enum depth depth, GError **error);

/* Has it trace running processes. */
bool keeper_attach(const struct keeper *keeper, const struct targets *targets, GError **error);

/*
 * Has it trace the caller, which is about to exec; the recorder must leave the socket alone until
 * then. Returns 0 or an errno value.
 */
int keeper_enter(const struct keeper *keeper);

/* Empties the socket. False once the keeper has stopped sending. */
bool keeper_is_sending(const struct keeper *keeper);

/* Tells it that the recorder is done, and waits briefly until it has sent its last. */
void keeper_dismiss(struct keeper *keeper);
