/* Builds, lists and removes audit rules. */
#include "probes/audit/rules.h"

#include "probes/calls.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>

#define REPLY_TIMEOUT_MS 5000
#define KEY_FORMAT RULE_KEY_PREFIX "%d:%" PRIu64 ":%d"
#define KEY_SIZE 80
#define LEAVE_ON (-1)
#define ANY_SIGNAL (-1)
#define NO_SUCH_SIGNAL 0xffff

static const uint32_t arches[] = {
#if defined(__x86_64__)
	AUDIT_ARCH_X86_64,
	AUDIT_ARCH_I386,
#elif defined(__aarch64__)
	AUDIT_ARCH_AARCH64,
	AUDIT_ARCH_ARM,
#endif
};

static const struct {
	int signo;
	unsigned levels;
} rule_signals[] = {
	{ ANY_SIGNAL, 1U << RULES_ALL },
	{ SIGTERM, 1U << RULES_TERM_AND_KILL },
	{ SIGKILL, 1U << RULES_TERM_AND_KILL | 1U << RULES_KILL },
	{ NO_SUCH_SIGNAL, 1U << RULES_NONE },
};

union own_rule {
	struct audit_rule_data data;
	char room[sizeof(struct audit_rule_data) + KEY_SIZE];
};

/* Waits for the next reply of `type`. Returns 1, or 0 at the end of a list. */
static int reply_await(int control, int type, struct audit_reply *reply)
{
	for (;;) {
		if (poll(&(struct pollfd){ control, POLLIN }, 1, REPLY_TIMEOUT_MS) == 0)
			return -ETIMEDOUT;

		int result = audit_get_reply(control, reply, GET_REPLY_NONBLOCKING, 0);

		if (result <= 0 && result != -EAGAIN)
			return result ?: -EIO;
		if (result > 0 && reply->type == NLMSG_ERROR && reply->error->error)
			return reply->error->error;
		if (result > 0 && (reply->type == type || reply->type == NLMSG_DONE))
			return reply->type == type;
	}
}

int audit_status_read(int control, struct audit_status *status)
{
	struct audit_reply reply;
	int result = audit_request_status(control);

	if (result >= 0)
		result = reply_await(control, AUDIT_GET, &reply);
	if (result <= 0)
		return result ?: -EIO;
	/* Older kernels send fewer fields, and always wait for room. */
	*status = (struct audit_status){ .backlog_wait_time = 1 };
	memcpy(status, reply.status, MIN(sizeof(*status), (size_t)NLMSG_PAYLOAD(reply.nlh, 0)));
	return 0;
}

bool audit_backlog_is_high(const struct audit_status *status)
{
	return status->backlog_limit && status->backlog > status->backlog_limit / 2;
}

/* Its index, or else the first free one. */
static int owner_find(const struct rule_survey *survey, const struct rule_owner *owner)
{
	int index = 0;

	while (index < survey->owner_count &&
	       (survey->owners[index].pid != owner->pid ||
		survey->owners[index].start_time != owner->start_time))
		index++;
	return index;
}

static unsigned signals_present(const struct rule_survey *survey, const struct rule_owner *owner)
{
	int index = owner_find(survey, owner);

	return index < survey->owner_count ? survey->signals[index] : 0;
}

bool rules_survey_has(const struct rule_survey *survey, const struct rule_owner *owner)
{
	return signals_present(survey, owner);
}

static void field_add(struct audit_rule_data *rule, uint32_t field, uint32_t value)
{
	rule->fields[rule->field_count] = field;
	rule->values[rule->field_count] = value;
	rule->fieldflags[rule->field_count++] = AUDIT_EQUAL;
}

/* One rule for the sending calls whose signal is in `argument`. False if there are none. */
static bool rule_build(union own_rule *room, const struct rule_owner *owner, uint32_t arch,
		       int argument, int signo)
{
	struct audit_rule_data *rule = memset(room, 0, sizeof(*room));
	bool used = false;

	for (size_t i = 0; i < watched_call_count; i++) {
		const struct watched_call *call = &watched_calls[i];
		int number =
			call->signal_argument == argument ? watched_call_number(call, arch) : -1;

		if (number >= 0)
			rule->mask[AUDIT_WORD(number)] |= 1U << number % 32;
		used |= number >= 0;
	}
	rule->buflen = snprintf(room->room + sizeof(*rule), KEY_SIZE, KEY_FORMAT, owner->pid,
				owner->start_time, owner->turn_off ? owner->daemon : LEAVE_ON);
	field_add(rule, AUDIT_ARCH, arch);
	if (signo != ANY_SIGNAL)
		field_add(rule, AUDIT_ARG0 + argument, signo);
	field_add(rule, AUDIT_FILTERKEY, rule->buflen);
	return used;
}

/* Adds or deletes the rules for one signal. Those that are already as wanted are no failure. */
static int signal_apply(int control, const struct rule_owner *owner, int signo, bool wanted)
{
	union own_rule rule;

	for (size_t arch = 0; arch < G_N_ELEMENTS(arches); arch++) {
		for (int argument = 0; argument <= AUDIT_ARG3 - AUDIT_ARG0; argument++) {
			if (!rule_build(&rule, owner, arches[arch], argument, signo))
				continue;

			int result = (wanted ? audit_add_rule_data : audit_delete_rule_data)(
				control, &rule.data, AUDIT_FILTER_EXIT, AUDIT_ALWAYS);

			if (result < 0 && result != -EEXIST && result != -ENOENT)
				return result;
		}
	}
	return 0;
}

/* Brings the rules to `levels`, a mask of which 0 means none at all. */
static int levels_apply(int control, const struct rule_owner *owner, unsigned levels)
{
	struct rule_survey survey;
	int result = rules_survey(control, &survey);

	/* The kernel logs even a change that fails, so only those that are needed are tried. */
	for (int adding = 1; adding >= 0; adding--) {
		for (size_t i = 0; !result && i < G_N_ELEMENTS(rule_signals); i++) {
			bool wanted = rule_signals[i].levels & levels;
			bool present = signals_present(&survey, owner) & 1U << i;

			if (wanted == adding && wanted != present)
				result =
					signal_apply(control, owner, rule_signals[i].signo, wanted);
		}
	}
	return result;
}

int rules_set(int control, const struct rule_owner *owner, enum rule_level level)
{
	return levels_apply(control, owner, 1U << level);
}

static bool owner_parse(const struct audit_rule_data *rule, struct rule_owner *owner)
{
	char key[KEY_SIZE] = "";

	if (rule->buflen >= KEY_SIZE || !rule->field_count ||
	    rule->fields[MIN(rule->field_count, AUDIT_MAX_FIELDS) - 1] != AUDIT_FILTERKEY)
		return false;
	memcpy(key, rule->buf, rule->buflen);
	if (sscanf(key, KEY_FORMAT, &owner->pid, &owner->start_time, &owner->daemon) != 3)
		return false;
	owner->turn_off = owner->daemon != LEAVE_ON;
	return true;
}

static void owner_note(struct rule_survey *survey, const struct rule_owner *owner,
		       const struct audit_rule_data *rule)
{
	int index = owner_find(survey, owner);
	int signo = rule->fields[1] == AUDIT_FILTERKEY ? ANY_SIGNAL : (int)rule->values[1];

	if (index == RULE_OWNERS_MAX)
		return;
	survey->owners[index] = *owner;
	survey->owner_count = MAX(survey->owner_count, index + 1);
	for (size_t i = 0; i < G_N_ELEMENTS(rule_signals); i++)
		survey->signals[index] |= (unsigned)(rule_signals[i].signo == signo) << i;
}

static void rule_note(struct rule_survey *survey, const struct audit_rule_data *rule)
{
	int kill = watched_call_number(&watched_calls[0], arches[0]);
	int list = rule->flags & ~AUDIT_FILTER_PREPEND;
	bool covers_kill =
		list == AUDIT_FILTER_EXIT && rule->mask[AUDIT_WORD(kill)] & 1U << kill % 32;
	struct rule_owner owner;

	if (owner_parse(rule, &owner))
		owner_note(survey, &owner, rule);
	if (rule->action != AUDIT_NEVER) {
		/* A rule on files has every call in its mask, but never matches a kill. */
		survey->sends_audited |= covers_kill && ~rule->mask[AUDIT_WORD(kill)];
		return;
	}
	survey->sends_excluded |= covers_kill || list == AUDIT_FILTER_TASK;
	survey->tasks_excluded |= list == AUDIT_FILTER_TASK && !rule->field_count;
}

int rules_survey(int control, struct rule_survey *survey)
{
	struct audit_reply reply;
	int result = audit_request_rules_list_data(control);

	*survey = (struct rule_survey){ 0 };
	while (result > 0 && (result = reply_await(control, AUDIT_LIST_RULES, &reply)) > 0)
		rule_note(survey, reply.ruledata);
	return result;
}

int rules_release(int control, const struct rule_owner *owner)
{
	struct rule_survey survey;
	struct audit_status status;
	int result = rules_survey(control, &survey);

	if (result || !rules_survey_has(&survey, owner))
		return result;
	result = levels_apply(control, owner, 0);
	/* Of two that leave at once, each has deleted before it looks, so one sees no other. */
	result = result ?: rules_survey(control, &survey) ?: audit_status_read(control, &status);
	if (result || !owner->turn_off || survey.owner_count || status.enabled != 1 ||
	    (status.pid && (pid_t)status.pid != owner->daemon))
		return result;
	result = audit_set_enabled(control, 0);
	return MIN(result, 0);
}
