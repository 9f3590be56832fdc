/* The merge's memory: which processes are watched, and which sends only one source has shown. */
#pragma once

#include "core/event.h"

struct watched {
	bool announced;   /* the event that introduces it is out */
	uint64_t died;    /* the time of its exit, once that has come */
	uint64_t ended;   /* the same, once that is out */
	uint64_t signals; /* a mask of those whose origin is on record */
	int crash_signal;
	GArray *balances;
};

/* Sends of one signal from one process to another that await their twins. */
struct balance {
	pid_t peer;
	int signo;
	uint64_t audited;
	uint64_t others;
	uint64_t last_other;
};

struct ledger {
	GHashTable *watched;
	GQueue ended; /* pids, oldest first */
};

void ledger_init(struct ledger *ledger);
void ledger_clear(struct ledger *ledger);

/* The process with this pid, unless it had ended by `time`; or NULL. */
struct watched *ledger_find(const struct ledger *ledger, pid_t pid, uint64_t time);

/* The living process with this pid, which is added if need be. */
struct watched *ledger_begin(struct ledger *ledger, pid_t pid);

/* It is remembered for a while yet, for audit's records that come late. */
void ledger_end(struct ledger *ledger, pid_t pid, uint64_t time);

/* NULL if neither the signal's receiver nor its sender is watched. Valid until the next call. */
struct balance *ledger_balance(const struct ledger *ledger, const struct event *signal);

static inline pid_t sender_of(const struct event *event)
{
	return event->type == EVENT_SIGNAL && event->signal.sender ? event->signal.sender->pid : 0;
}
