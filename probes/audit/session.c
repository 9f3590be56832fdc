/* Decides whether audit is safe to use, and sets it up and takes it down. */
#include "probes/audit/session.h"

#include "probes/audit/guard.h"
#include "probes/proc/proc.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define AUDIT_IMMUTABLE 2
#define FIRST_RECORD_TIMEOUT_MS 1500
#define REFUSAL "can't use audit: "
#define INSTEAD "; use --backend bpf or ptrace"

static bool control_fail(int code, GError **error)
{
	const char *reason = g_strerror(code);

	if (code == EPROTONOSUPPORT || code == EAFNOSUPPORT || code == EINVAL)
		reason = "the kernel was built without it or booted with audit=0, or a container "
			 "hides it";
	else if (code == ECONNREFUSED)
		reason = "it is the host's, and we are in a user namespace";
	else if (code == EPERM && geteuid())
		reason = "it needs root";
	else if (code == EPERM)
		reason = "it needs CAP_AUDIT_CONTROL, CAP_AUDIT_READ and the host's pid namespace, "
			 "which "
			 "containers lack";
	return fail(error, code, REFUSAL "%s" INSTEAD, reason);
}

static bool host_read(int *control, struct audit_status *status, struct rule_survey *survey,
		      GError **error)
{
	*control = audit_open();
	if (*control < 0)
		return control_fail(errno, error);

	/* Rules first: a recorder that is leaving removes its rules before it turns audit off. */
	int result = rules_survey(*control, survey) ?: audit_status_read(*control, status);

	return !result || control_fail(-result, error);
}

static bool host_is_safe(const struct audit_status *status, const struct rule_survey *survey,
			 GError **error)
{
	struct proc_status daemon;

	if (status->enabled == AUDIT_IMMUTABLE)
		return fail(error, EPERM,
			    REFUSAL "it is immutable (auditctl -e 2) until reboot, so "
				    "rules can be neither added nor removed" INSTEAD);
	if (status->failure == AUDIT_FAIL_PANIC)
		return fail(error, EPERM,
			    REFUSAL "it is set to panic the host on a lost record "
				    "(auditctl -f 2), and our rules could cause one" INSTEAD);
	if (status->pid && proc_status_read(status->pid, &daemon) &&
	    g_ascii_toupper(daemon.state) == 'T')
		return fail(error, EBUSY,
			    REFUSAL "auditd (pid %u) is stopped, so more records could stall "
				    "the host; continue it with kill -CONT %u",
			    status->pid, status->pid);
	if (audit_backlog_is_high(status))
		return fail(error, EBUSY,
			    REFUSAL "its backlog is at %u of %u, so more records could stall "
				    "the host" INSTEAD,
			    status->backlog, status->backlog_limit);
	if (survey->tasks_excluded)
		return fail(error, EPERM,
			    REFUSAL "the rule `never,task` hides every process from it; "
				    "remove that with auditctl -d never,task");
	return true;
}

bool audit_rules_allowed(GError **error)
{
	auto_close int control = -1;
	struct audit_status status = { 0 };
	struct rule_survey survey = { 0 };

	return host_read(&control, &status, &survey, error) &&
	       host_is_safe(&status, &survey, error);
}

bool audit_queue_is_empty(void)
{
	auto_close int control = audit_open();
	struct audit_status status;

	return control < 0 || audit_status_read(control, &status) || !status.backlog;
}

static bool owner_lives(const struct rule_owner *owner)
{
	struct proc_status status;

	return proc_status_read(owner->pid, &status) && status.start_time == owner->start_time &&
	       status.state != 'Z';
}

/* Removes what a recorder left when its guard was killed with it. */
static bool leftovers_sweep(struct audit_session *session, struct rule_survey *survey,
			    GError **error)
{
	int result = 0;

	for (int i = 0; !result && i < survey->owner_count; i++)
		if (!owner_lives(&survey->owners[i]))
			result = rules_release(session->control, &survey->owners[i]);
	if (!result && survey->owner_count)
		result = rules_survey(session->control, survey)
				 ?: audit_status_read(session->control, &session->status);
	return !result || control_fail(-result, error);
}

static void owner_choose(struct audit_session *session, const struct rule_survey *survey)
{
	struct rule_owner *owner = &session->owner;
	struct proc_status self = { 0 };

	proc_status_read(getpid(), &self);
	*owner = (struct rule_owner){ getpid(), self.start_time, !session->status.enabled,
				      session->status.pid };
	/* Whichever of us leaves last does what the first would have done. */
	for (int i = 0; i < survey->owner_count; i++) {
		if (survey->owners[i].turn_off) {
			owner->turn_off = true;
			owner->daemon = survey->owners[i].daemon;
		}
	}
}

/* The kernel does not say when audit was first on; this is the latest that it can have been. */
static uint64_t audited_since(const struct audit_status *status)
{
	g_autofree char *options = NULL;
	struct proc_status daemon;

	g_file_get_contents("/proc/cmdline", &options, NULL, NULL);
	if (g_regex_match_simple("(^| )audit=(1|on)( |$)", options ?: "", 0, 0))
		return 0;
	if (status->enabled && status->pid && proc_status_read(status->pid, &daemon))
		return daemon.start_time;
	return proc_ticks_ago(0);
}

/* Changing the rules is itself audited, which shows whether records reach us. */
static bool feed_confirm(struct audit_session *session, GError **error)
{
	if (poll(&(struct pollfd){ session->feed.fd, POLLIN }, 1, FIRST_RECORD_TIMEOUT_MS) > 0)
		return true;
	feed_close(&session->feed);
	if (session->status.pid && feed_open(&session->feed, true))
		return true;
	return fail(
		error, ENOTSUP,
		REFUSAL
		"its records don't reach us, as before Linux 3.16 or outside "
		"the host's network namespace, and there is no auditd log to follow; start auditd");
}

static bool rules_install(struct audit_session *session, GError **error)
{
	int control = session->control;

	session->guard = guard_start(&session->owner);
	if (session->guard < 0)
		return fail_errno(error, REFUSAL "its guard process did not start");

	/* The key is in the kernel before the flag changes, so that a sweep can always undo both.
	 */
	int result = rules_set(control, &session->owner, RULES_NONE);

	if (!result && !session->status.enabled)
		result = audit_set_enabled(control, 1);
	if (result >= 0)
		result = rules_set(control, &session->owner, RULES_KILL);
	if (result < 0)
		return control_fail(-result, error);
	if (!feed_confirm(session, error))
		return false;
	session->level = RULES_ALL;
	return guard_begin(session->guard, session->level, session->feed.from_log) ||
	       fail(error, ECHILD, REFUSAL "its guard process ended at once" INSTEAD);
}

bool session_begin(struct audit_session *session, bool own_rules, GError **error)
{
	struct rule_survey survey = { 0 };

	session->guard = session->feed.fd = -1;
	session->level = RULES_NONE;
	if (!host_read(&session->control, &session->status, &survey, error))
		return false;
	if (!own_rules &&
	    (!session->status.enabled || !survey.sends_audited || survey.tasks_excluded))
		return fail(error, ENOENT,
			    "no audit rule covers kill; --backend ptrace,audit adds some");
	if (own_rules && session->status.enabled != AUDIT_IMMUTABLE &&
	    !leftovers_sweep(session, &survey, error))
		return false;
	if (own_rules && !host_is_safe(&session->status, &survey, error))
		return false;
	if (!feed_open(&session->feed, false))
		return control_fail(errno, error);
	session->sends_excluded = survey.sends_excluded;
	session->audited_since = audited_since(&session->status);
	if (own_rules)
		owner_choose(session, &survey);
	return !own_rules || rules_install(session, error);
}

bool session_replace_guard(struct audit_session *session)
{
	descriptor_close(&session->guard);
	session->guard = guard_start(&session->owner);
	if (session->guard >= 0 &&
	    guard_begin(session->guard, session->level, session->feed.from_log))
		return true;
	guard_stop(&session->guard);
	rules_release(session->control, &session->owner);
	return false;
}

bool session_end(struct audit_session *session, GError **error)
{
	int result = 0;

	feed_close(&session->feed);
	guard_stop(&session->guard);
	if (session->owner.pid)
		result = rules_release(session->control, &session->owner);
	descriptor_close(&session->control);
	return !result ||
	       fail(error, -result,
		    "can't remove the audit rules with key " RULE_KEY_PREFIX "%d:*: %s",
		    session->owner.pid,
		    result == -EPERM ? "audit has been made immutable, so they stay until reboot"
				     : g_strerror(-result));
}
