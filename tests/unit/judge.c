/* The reproducers' judge must be able to fail, and must tell a weaker verdict from a wrong one. */
#include "reproducers/runner/judge.h"

#include "tests/unit/unit.h"

#define VICTIM 10
#define CULPRIT 20

static json_t *json_from(const char *single_quoted)
{
	g_autofree char *text = g_strdelimit(g_strdup(single_quoted), "'", '"');
	json_t *value = json_loads(text, 0, NULL);

	assert_non_null(value);
	return value;
}

#define DEATH(fields) "{'deaths': [{'pid': 10, " fields "}]}"
#define FINDING(fields) "{'findings': [{'pid': 10, " fields "}]}"
#define BY(pid, function)                                                \
	"'culprit': {'pid': " #pid ", 'stack': [{'function': '" function \
	"'}, {'function': 'main'}]}"
#define KILLED "'cause': 'killed-by-process', "
#define OVERRIDDEN "'kind': 'handler-overridden', " BY(10, "take_signal")

static const struct {
	const char *reproducer;
	enum sight sight;
	const char *explanation;
	enum grade grade;
	enum status status;
} cases[] = {
	{ "forged-sender", BPF_FULL, DEATH(KILLED BY(20, "forge")), GRADE_RIGHT, STATUS_PASS },
	{ "forged-sender", AUDIT, DEATH(KILLED BY(30, "forge")), GRADE_WRONG, STATUS_FAIL },
	{ "forged-sender", AUDIT, DEATH(KILLED BY(10, "forge")), GRADE_WRONG, STATUS_FAIL },
	{ "forged-sender", BPF_LIGHT, DEATH(KILLED BY(20, "other")), GRADE_WRONG, STATUS_FAIL },
	{ "forged-sender", BPF_FULL, DEATH(KILLED "'culprit': {'pid': 20}"), GRADE_WEAKER,
	  STATUS_FAIL },
	{ "forged-sender", BPF_LIGHT, DEATH(KILLED "'culprit': {'pid': 20}"), GRADE_RIGHT,
	  STATUS_PASS },
	{ "forged-sender", PTRACE_LIGHT, DEATH(KILLED "'culprit': null"), GRADE_WEAKER,
	  STATUS_PASS },
	{ "forged-sender", BPF_FULL, DEATH(KILLED "'signo': 9, " BY(20, "forge")), GRADE_WRONG,
	  STATUS_FAIL },
	{ "forged-sender", BPF_FULL, DEATH(KILLED "'certainty': 'unknown', " BY(20, "forge")),
	  GRADE_WEAKER, STATUS_FAIL },
	{ "forged-sender", BPF_FULL, "{'deaths': [{'pid': 11, " KILLED BY(20, "forge") "}]}",
	  GRADE_WEAKER, STATUS_FAIL },
	{ "reused-pid", AUDIT, DEATH(KILLED "'culprit': {'pid': 20, 'comm': 'impostor'}"),
	  GRADE_WRONG, STATUS_FAIL },
	{ "memory-limit", PTRACE_FULL, DEATH("'cause': 'unknown'"), GRADE_WEAKER, STATUS_PASS },
	{ "memory-limit", BPF_FULL, DEATH("'cause': 'unknown'"), GRADE_WEAKER, STATUS_FAIL },
	{ "memory-limit", PTRACE_FULL, DEATH("'cause': 'unknown', " BY(30, "x")), GRADE_WRONG,
	  STATUS_FAIL },
	{ "memory-limit", PTRACE_FULL, DEATH(KILLED "'culprit': null"), GRADE_WRONG, STATUS_FAIL },
	{ "crashing-sampler", AUDIT, DEATH("'cause': 'fault', " BY(10, "x")), GRADE_WEAKER,
	  STATUS_PASS },
	{ "crash-reporter", AUDIT, DEATH("'cause': 'self-signal', 'certainty': 'likely'"),
	  GRADE_WEAKER, STATUS_PASS },
	{ "crash-reporter", AUDIT, DEATH("'cause': 'self-signal', 'certainty': 'proven'"),
	  GRADE_WRONG, STATUS_FAIL },
	{ "signal-38.idle", BPF_FULL, FINDING(OVERRIDDEN ", 'severity': 'note'"), GRADE_RIGHT,
	  STATUS_PASS },
	{ "signal-38.idle", BPF_FULL, FINDING(OVERRIDDEN ", 'severity': 'warning'"), GRADE_WRONG,
	  STATUS_FAIL },
	{ "signal-38", BPF_FULL, FINDING(OVERRIDDEN ", 'severity': 'warning'"), GRADE_WEAKER,
	  STATUS_FAIL },
	{ "healthy-runtime", AUDIT, FINDING("'kind': 'signal-loop', 'severity': 'warning'"),
	  GRADE_WRONG, STATUS_FAIL },
};

static void verdicts_are_graded(void **state)
{
	for (size_t at = 0; at < G_N_ELEMENTS(cases); at++) {
		g_autoptr(json_t) explanation = json_from(cases[at].explanation);
		struct evidence evidence = { explanation, cases[at].sight, VICTIM, CULPRIT };
		struct outcome outcome = judge(catalogue_find(cases[at].reproducer), &evidence);

		if (outcome.grade != cases[at].grade || outcome.status != cases[at].status)
			print_error("case %zu: %s\n", at, outcome.observed);
		assert_int_equal(outcome.grade, cases[at].grade);
		assert_int_equal(outcome.status, cases[at].status);
	}
}

static bool differ(const char *before_text, const char *now_text)
{
	g_autoptr(json_t) before = json_from(before_text);
	g_autoptr(json_t) now = json_from(now_text);

	return tallies_differ(before, now);
}

static void rates_are_compared_allowing_for_chance(void **state)
{
	assert_false(differ("{'a': 1}", "{'a': 50}"));
	assert_true(differ("{'a': 1}", "{'b': 1}"));
	assert_true(differ("{'a': 50}", "{'a': 49, 'b': 1}"));
	assert_false(differ("{'a': 7, 'b': 3}", "{'a': 2, 'b': 8}"));
	assert_false(differ("{'a': 7, 'b': 3}", "{'a': 12}"));
	assert_true(differ("{'a': 7, 'b': 3}", "{'a': 13}"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(verdicts_are_graded),
		cmocka_unit_test(rates_are_compared_allowing_for_chance),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
