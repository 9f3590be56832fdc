/* What the recorder prints about its samples. */
#include "reports/profile/summary.h"

#include "tests/unit/unit.h"

static void sample_feed(struct summary *summary, const char *leaf, enum stack_end end)
{
	const struct module *module = module_intern("/srv/app", NULL);
	struct event event = event_blank(EVENT_SAMPLE, FROM_PERF, 1, 7, 7);
	struct stack *stack = stack_new(3, end);

	stack->frames[0] = frame_intern(module, 16, leaf);
	stack->frames[1] = frame_intern(module, 32, leaf);
	stack->frames[2] = frame_intern(module, 48, "main");
	event.stack = stack;
	summary_add(summary, &event);
	summary_add(summary, &event);
	stack_unref(stack);
}

static char *summary_text(struct summary *summary)
{
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	unsetenv("COLUMNS");
	summary_print(summary, stream);
	fclose(stream);
	summary_free(summary);
	return text;
}

static void recursion_counts_once_and_gaps_are_stated(void **state)
{
	struct summary *summary = summary_new();
	struct event loss = event_blank(EVENT_LOSS, FROM_PERF, 1, 0, 0);

	for (int at = 0; at < 20000; at++)
		sample_feed(summary, at % 4 ? "hot" : "warm",
			    at % 10 ? STACK_COMPLETE : STACK_NO_RULES);
	loss.loss = (struct loss_event){ LOST_SAMPLES, 10000 };
	summary_add(summary, &loss);

	g_autofree char *text = summary_text(summary);

	assert_string_equal(text, "40,000 samples\n"
				  "10,000 samples (20.0%) lost. 4,000 stacks (10.0%) truncated: "
				  "4,000 no-unwind-information.\n\n"
				  " Self          Total          Function  Module\n"
				  "75.0%  30,000  75.0%  30,000  hot       app\n"
				  "25.0%  10,000  25.0%  10,000  warm      app\n");
}

static void a_sample_without_a_stack_still_counts(void **state)
{
	struct summary *summary = summary_new();
	struct event event = event_blank(EVENT_SAMPLE, FROM_PERF, 1, 7, 7);

	summary_add(summary, &event);

	g_autofree char *text = summary_text(summary);

	assert_non_null(strstr(text, "1 stack (100.0%) truncated: 1 not-captured."));
	assert_non_null(strstr(text, "100.0%  1  [unknown]"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recursion_counts_once_and_gaps_are_stated),
		cmocka_unit_test(a_sample_without_a_stack_still_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
