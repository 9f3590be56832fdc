/* Grades a verdict: right, weaker (true, but less than the whole) or wrong. */
#include "reproducers/runner/judge.h"

#include "core/signals.h"
#include "reproducers/support/contract.h"

#include <stdlib.h>
#include <sys/wait.h>

/* Causes that are true of another, and say less. So is "unknown" of all. */
static const struct {
	const char *cause, *vaguer;
} generalisations[] = {
	{ "exit-after-signal", "exit" },
	{ "stack-overflow", "fault" },
	{ "mapped-file-fault", "fault" },
	{ "fault-in-handler", "fault" },
	{ "altstack-too-small", "fault" },
	{ "altstack-too-small", "fault-in-handler" },
	{ "handler-unloaded", "fault" },
	{ "handler-unloaded", "fault-in-handler" },
	{ "signal-queue-overflow", "unhandled-fd-signal" },
	{ "pending-signal-survived-exec", "killed-by-process" },
};

struct trial {
	const struct reproducer *expected;
	const struct evidence *evidence;
	enum grade grade;
	const char *shortfall; /* the first reason for that grade */
};

static G_GNUC_PRINTF(3, 4) void lower(struct trial *trial, enum grade grade, const char *format,
				      ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *reason = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	if (grade > trial->grade) {
		trial->grade = grade;
		trial->shortfall = string_intern(reason);
	}
}

static json_int_t json_number(json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static bool is_vaguer(const char *said, const char *cause)
{
	for (size_t at = 0; at < G_N_ELEMENTS(generalisations); at++)
		if (g_str_equal(generalisations[at].cause, cause) &&
		    g_str_equal(generalisations[at].vaguer, said))
			return true;
	return g_str_equal(said, "unknown");
}

/* The first entry about the victim whose `key` is `value`, or with NULL the first of all. */
static json_t *entry_find(const struct evidence *evidence, const char *list, const char *key,
			  const char *value)
{
	json_t *entry;
	size_t at;

	json_array_foreach (json_object_get(evidence->explanation, list), at, entry)
		if ((!evidence->victim || json_number(entry, "pid") == evidence->victim) &&
		    (!value || !g_strcmp0(json_text(entry, key), value)))
			return entry;
	return NULL;
}

/* 0 for a process that has no part in the scenario. */
static enum blame blame_of(const struct evidence *evidence, json_t *culprit)
{
	json_int_t pid = json_number(culprit, "pid");

	if (!g_strcmp0(json_text(culprit, "comm"), IMPOSTOR_NAME))
		return 0;
	if (!pid)
		return BLAME_NOBODY;
	return pid == evidence->victim ? BLAME_VICTIM : pid == evidence->culprit ? BLAME_OTHER : 0;
}

static void blame_check(struct trial *trial, enum blame blame, enum blame allowed)
{
	if (blame & allowed)
		return;
	if (blame == BLAME_NOBODY)
		lower(trial, GRADE_WEAKER, "no culprit");
	else
		lower(trial, GRADE_WRONG, "blames %s",
		      blame == BLAME_VICTIM ? "the victim" : "an innocent process");
}

static void stack_check(struct trial *trial, json_t *stack)
{
	const char *function = trial->expected->function;
	json_t *frame;
	size_t at;

	json_array_foreach (stack, at, frame)
		if (!g_strcmp0(json_text(frame, "function"), function))
			return;

	/* A stack that is cut short or unnamed may be the right one. One that reaches main is not.
	 */
	json_array_foreach (stack, at, frame)
		if (!g_strcmp0(json_text(frame, "function"), "main"))
			lower(trial, GRADE_WRONG, "a stack without %s", function);
	if (trial->evidence->sight & FULL)
		lower(trial, GRADE_WEAKER, "no stack with %s", function);
}

/* What only full depth is expected to give. */
static void particulars_check(struct trial *trial, json_t *entry)
{
	const struct reproducer *expected = trial->expected;
	const char *via = json_text(json_object_get(entry, "culprit"), "via");
	char *text = json_dumps(entry, 0);

	if (expected->via && g_strcmp0(via, expected->via))
		lower(trial, GRADE_WEAKER, "the call is not named as %s", expected->via);
	if (expected->mention && !strstr(text, expected->mention))
		lower(trial, GRADE_WEAKER, "no mention of %s", expected->mention);
	free(text);
	for (const char *const *kind = expected->also; kind && *kind; kind++)
		if (trial->evidence->sight & BPF_FULL &&
		    !entry_find(trial->evidence, "findings", "kind", *kind))
			lower(trial, GRADE_WEAKER, "no %s finding", *kind);
}

static void entry_check(struct trial *trial, json_t *entry)
{
	const struct reproducer *expected = trial->expected;
	json_t *culprit = json_object_get(entry, "culprit");
	enum blame blame = blame_of(trial->evidence, culprit);

	blame_check(trial, blame, expected->blame);
	if (expected->function && blame == (expected->blame & BLAME_VICTIM ?: BLAME_OTHER))
		stack_check(trial, json_object_get(culprit, "stack"));
	if (expected->severity && g_strcmp0(json_text(entry, "severity"), expected->severity))
		lower(trial, g_str_equal(expected->severity, "note") ? GRADE_WRONG : GRADE_WEAKER,
		      "not a %s", expected->severity);
	if (trial->evidence->sight & FULL)
		particulars_check(trial, entry);
}

/* Audit can't see a fault that a handler catches. Naming what the handler raised is fair, if
 * unsure. */
static bool is_hedged_raise(const struct trial *trial, json_t *death, const char *said)
{
	return trial->evidence->sight == AUDIT && g_str_equal(trial->expected->cause, "fault") &&
	       g_str_equal(said, "self-signal") &&
	       g_strcmp0(json_text(death, "certainty"), "proven");
}

static void death_check(struct trial *trial, json_t *death, const char *said)
{
	const struct reproducer *expected = trial->expected;

	if (g_str_equal(said, expected->cause)) {
		entry_check(trial, death);
		if (!g_str_equal(said, "unknown") &&
		    !g_strcmp0(json_text(death, "certainty"), "unknown"))
			lower(trial, GRADE_WEAKER, "uncertain");
	} else if (is_vaguer(said, expected->cause) || is_hedged_raise(trial, death, said)) {
		bool sent = g_str_equal(said, "unknown") || g_str_equal(said, "killed-by-process");

		lower(trial, GRADE_WEAKER, "not %s", expected->cause);
		blame_check(trial, blame_of(trial->evidence, json_object_get(death, "culprit")),
			    expected->blame | BLAME_NOBODY | (sent ? 0 : BLAME_VICTIM));
	} else {
		lower(trial, GRADE_WRONG, "not %s", expected->cause);
	}
}

static bool is_promised(const struct reproducer *reproducer, const struct evidence *evidence)
{
	json_t *recording = json_object_get(evidence->explanation, "recording");
	json_t *spot;
	size_t at;

	json_array_foreach (json_object_get(recording, "blind_spots"), at, spot)
		if (reproducer->excuse && strstr(json_string_value(spot) ?: "", reproducer->excuse))
			return false;
	return reproducer->promised & evidence->sight;
}

struct outcome judge(const struct reproducer *reproducer, const struct evidence *evidence)
{
	struct trial trial = { reproducer, evidence, GRADE_RIGHT };
	json_t *entry = reproducer->cause
				? entry_find(evidence, "deaths", NULL, NULL)
				: entry_find(evidence, "findings", "kind", reproducer->finding);
	json_t *warning = entry_find(evidence, "findings", "severity", "warning");
	const char *said = json_text(entry, reproducer->cause ? "cause" : "kind");
	int signo = (int)json_number(entry, "signo");

	if (signo && reproducer->signo && signo != reproducer->signo)
		lower(&trial, GRADE_WRONG, "%s, not %s", signal_name(signo),
		      signal_name(reproducer->signo));
	if (reproducer->healthy && warning)
		lower(&trial, GRADE_WRONG, "warns of %s", json_text(warning, "kind"));
	if (!said)
		lower(&trial, GRADE_WEAKER, "not %s", reproducer->cause ?: reproducer->finding);
	else if (reproducer->cause)
		death_check(&trial, entry, said);
	else
		entry_check(&trial, entry);

	bool enough = trial.grade == GRADE_RIGHT ||
		      (trial.grade == GRADE_WEAKER && !is_promised(reproducer, evidence));
	g_autofree char *observed =
		trial.grade == GRADE_RIGHT
			? g_strdup(said)
			: g_strdup_printf("%s (%s: %s)", said ?: "nothing",
					  trial.grade == GRADE_WRONG ? "wrong" : "weaker",
					  trial.shortfall);

	return (struct outcome){ enough ? STATUS_PASS : STATUS_FAIL, trial.grade,
				 string_intern(observed),
				 string_intern(json_text(entry, "summary")) };
}

const char *command_verdict(int wait_status, json_t *explanation)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GList) causes = NULL;
	json_t *death;
	size_t at;

	if (WIFEXITED(wait_status))
		g_string_printf(text, "exit %d", WEXITSTATUS(wait_status));
	else
		g_string_printf(text, "killed by %s", signal_name(WTERMSIG(wait_status)));
	json_array_foreach (json_object_get(explanation, "deaths"), at, death) {
		const char *cause = string_intern(json_text(death, "cause") ?: "exit");

		if (!g_str_equal(cause, "exit") && !g_list_find(causes, cause))
			causes = g_list_insert_sorted(causes, (void *)cause, (GCompareFunc)strcmp);
	}
	for (const GList *cause = causes; cause; cause = cause->next)
		g_string_append_printf(text, "%s%s", cause == causes ? "; " : ", ",
				       (char *)cause->data);
	return string_intern(text->str);
}
