/* Our use of the host's audit system, from the checks before it to putting all back after it. */
#pragma once

#include "probes/audit/feed.h"
#include "probes/audit/rules.h"

struct audit_session {
	int control;
	int guard; /* -1 while only listening */
	struct feed feed;
	struct rule_owner owner;
	struct audit_status status;
	enum rule_level level;
	bool sends_excluded;
	/* In clock ticks since boot: older tasks may be invisible to audit. 0 if none is. */
	uint64_t audited_since;
};

/*
 * With `own_rules`, adds ours and turns audit on; otherwise changes nothing, and fails unless the
 * site already audits sends. Call session_end whatever the result.
 */
bool session_begin(struct audit_session *session, bool own_rules, GError **error);

/* For a guard that was killed. If no other will start, removes the rules and returns false. */
bool session_replace_guard(struct audit_session *session);

bool session_end(struct audit_session *session, GError **error);

/* Whether the kernel has passed on every record written so far; true if it won't say. */
bool audit_queue_is_empty(void);

/* Whether session_begin would agree to add rules here. Changes nothing. */
bool audit_rules_allowed(GError **error);
