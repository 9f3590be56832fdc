/* The guard process. It is forked from a program with threads, so it keeps clear of GLib's locks.
 */
#include "probes/audit/guard.h"

#include "probes/audit/feed.h"
#include "probes/helper.h"

#include <errno.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

/* An event is about 700 bytes of the site's log, which by default holds 40 MB. */
#define BURST_EVENTS 1000
#define EVENTS_PER_SECOND 10
#define NARROWED_BURST_EVENTS 200
#define RETRY_AFTER (60 * NS_PER_S)

#define CHECK_EVERY_MS 250
#define STOP_TIMEOUT_MS 10000

/* For how many checks after a burst sleepers are woken: one may be slow to fall asleep. */
#define WAKES_AFTER_BURST 4

/* Audit's stamps lag by up to a scheduler tick. */
#define STAMP_LAG (10 * NS_PER_MS)

struct guard_order {
	enum rule_level level;
	bool from_log;
};

struct guard {
	const struct rule_owner *owner;
	int socket;
	int control;
	struct guard_report state;
	double allowance;      /* events that our rules may still write */
	uint64_t counted_from; /* on the wall clock: older records came from wider rules */
	uint64_t switched;
	uint64_t checked;
	uint32_t records; /* anyone's, since the last check */
	int wakes_due;
	bool backlog_was_high;
};

static void state_report(const struct guard *guard)
{
	send(guard->socket, &guard->state, sizeof(guard->state), MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void level_set(struct guard *guard, enum rule_level level, bool stalling)
{
	guard->state.gone |= rules_set(guard->control, guard->owner, level) != 0;
	guard->state.level = level;
	guard->state.stalling = stalling;
	guard->allowance = MAX(guard->allowance, NARROWED_BURST_EVENTS);
	guard->counted_from = g_get_real_time() * NS_PER_US + STAMP_LAG;
	guard->switched = clock_now();
	state_report(guard);
}

static void record_count(void *context, const struct audit_record *record)
{
	struct guard *guard = context;

	guard->records++;
	if (record->type != AUDIT_SYSCALL || record->time < guard->counted_from ||
	    !g_str_has_prefix(field_find(record, "key") ?: "", "\"" RULE_KEY_PREFIX))
		return;
	if (--guard->allowance < 0 && guard->state.level < RULES_NONE && !guard->state.gone)
		level_set(guard, guard->state.level + 1, false);
}

static bool rules_are_gone(const struct guard *guard, const struct audit_status *status)
{
	struct rule_survey survey;

	return !rules_survey(guard->control, &survey) &&
	       (!status->enabled || !rules_survey_has(&survey, guard->owner));
}

/*
 * A process that finds the backlog full wakes the kernel's audit thread, and then sleeps. If that
 * has emptied the queue in between, the process sleeps on until the next record, or for a minute.
 */
static void sleepers_wake(struct guard *guard, const struct audit_status *status)
{
	bool burst = status->backlog_limit && guard->records > status->backlog_limit / 2;

	if (burst)
		guard->wakes_due = WAKES_AFTER_BURST;
	guard->records = 0;
	if (burst || !guard->wakes_due || status->backlog)
		return;
	guard->wakes_due--;
	audit_log_user_message(guard->control, AUDIT_TRUSTED_APP, "op=sigwatch-wake-backlog", NULL,
			       NULL, NULL, 1);
}

static void host_check(struct guard *guard, uint64_t now)
{
	double earned = EVENTS_PER_SECOND * (double)(now - guard->checked) / NS_PER_S;
	struct audit_status status;

	guard->allowance = MIN(guard->allowance + earned, BURST_EVENTS);
	guard->checked = now;
	if (guard->state.gone || audit_status_read(guard->control, &status))
		return;

	bool high = audit_backlog_is_high(&status);
	bool danger = status.failure == AUDIT_FAIL_PANIC || (high && guard->backlog_was_high);

	guard->backlog_was_high = high;
	sleepers_wake(guard, &status);
	if (rules_are_gone(guard, &status)) {
		guard->state.gone = true;
		state_report(guard);
	} else if (danger && guard->state.level != RULES_NONE) {
		level_set(guard, RULES_NONE, true);
	} else if (!danger && guard->state.level != RULES_ALL &&
		   now - guard->switched > RETRY_AFTER) {
		level_set(guard, RULES_ALL, false);
	}
}

/* Returns when the recorder has closed its end, or died. */
static void rules_police(struct guard *guard)
{
	static struct feed feed;
	struct guard_order order;

	if (recv(guard->socket, &order, sizeof(order), 0) != sizeof(order) ||
	    !feed_open(&feed, order.from_log))
		return;
	guard->checked = clock_now();
	level_set(guard, order.level, false);

	struct pollfd waits[] = { { guard->socket, POLLIN }, { feed_descriptor(&feed), POLLIN } };

	while (poll(waits, 2, order.from_log ? CHECK_EVERY_MS / 10 : CHECK_EVERY_MS) < 0 ||
	       !waits[0].revents) {
		uint64_t now = clock_now();

		feed_read(&feed, record_count, guard);
		if (now - guard->checked >= CHECK_EVERY_MS * NS_PER_MS)
			host_check(guard, now);
	}
}

[[noreturn]] static void guard_run(int socket, const struct rule_owner *owner)
{
	struct guard guard = { .owner = owner, .allowance = BURST_EVENTS };

	guard.socket = helper_detach("audit-guard", socket);
	guard.control = audit_open();
	rules_police(&guard);
	_exit(rules_release(guard.control, owner) != 0);
}

int guard_start(const struct rule_owner *owner)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -1;

	auto_close int ours = ends[0];
	auto_close int theirs = ends[1];
	pid_t middle = fork();

	if (!middle) {
		if (!fork())
			guard_run(theirs, owner);
		_exit(0);
	}
	if (middle < 0)
		return -1;
	waitpid(middle, NULL, 0);
	return g_steal_fd(&ours);
}

bool guard_begin(int guard, enum rule_level level, bool from_log)
{
	struct guard_order order = { level, from_log };
	struct guard_report report;

	return send(guard, &order, sizeof(order), MSG_NOSIGNAL) == sizeof(order) &&
	       recv(guard, &report, sizeof(report), 0) == sizeof(report) && !report.gone;
}

void guard_stop(int *guard)
{
	struct guard_report report;

	shutdown(*guard, SHUT_WR);
	while (*guard >= 0 && poll(&(struct pollfd){ *guard, POLLIN }, 1, STOP_TIMEOUT_MS) > 0 &&
	       recv(*guard, &report, sizeof(report), 0) > 0)
		continue;
	descriptor_close(guard);
}
