/*
 * The kernel's audit rules and settings: ours, and what the site's mean for us. Nothing here takes
 * a lock that another thread might hold, so it is safe after fork. Failures are negative errno.
 */
#pragma once

#include "core/base.h"

#include <libaudit.h>

#define RULE_KEY_PREFIX "sigwatch:"

/* Which sends our rules ask for. */
enum rule_level {
	RULES_ALL,
	RULES_TERM_AND_KILL,
	RULES_KILL,
	RULES_NONE, /* rules that match nothing, but keep the key in the kernel */
};

/*
 * Rules have no owner and outlive their maker, so each one's key says who made it, and whether
 * audit must be turned off again after the last of us.
 */
struct rule_owner {
	pid_t pid;
	uint64_t start_time;
	bool turn_off;
	pid_t daemon; /* when audit was turned on; one that came since has turned it on for itself
		       */
};

#define RULE_OWNERS_MAX 64

struct rule_survey {
	struct rule_owner owners[RULE_OWNERS_MAX];
	unsigned signals[RULE_OWNERS_MAX]; /* which sets of rules each owner has */
	int owner_count;
	bool sends_audited;  /* some rule asks for kill */
	bool sends_excluded; /* a site's rule may keep some sends out */
	bool tasks_excluded; /* `never,task`: no new process is audited at all */
};

/* `control` is from audit_open. */
int audit_status_read(int control, struct audit_status *status);

/* Whether processes that write a record would soon have to wait for room in the kernel's queue. */
bool audit_backlog_is_high(const struct audit_status *status);

int rules_survey(int control, struct rule_survey *survey);

bool rules_survey_has(const struct rule_survey *survey, const struct rule_owner *owner);

/* Adds the rules of `level` before it removes any others, so that no SIGKILL slips between. */
int rules_set(int control, const struct rule_owner *owner, enum rule_level level);

/* Removes the owner's rules, if any are left, and restores the enabled flag if no others remain. */
int rules_release(int control, const struct rule_owner *owner);
