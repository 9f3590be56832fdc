/* What an explanation holds and prints, whatever the cause. */
#include "tests/unit/scene.h"
#include "tests/unit/stream.h"

static void samples_that_trail_the_death_are_its_last_moments(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);

	struct event sample = next(EVENT_SAMPLE, VICTIM);

	killed(SIGKILL);
	for (int i = 0; i < 5; i++) {
		sample.stack = calls(i < 3 ? "hot;main" : "cold;main");
		play(sample);
	}
	assert_answer("deaths.0.last_moments.0.function", "hot");
	assert_answer("deaths.0.last_moments.0.samples", "3");
}

static void death_keep(void *context, json_t *death)
{
	json_array_append(context, death);
}

static void a_stream_has_only_abnormal_deaths_and_no_arguments(void **state)
{
	g_autoptr(json_t) deaths = json_array();

	scene_begin_with(FROM_BPF, DEPTH_LIGHT,
			 (struct explanation_options){ .hide_arguments = true,
						       .on_death = death_keep,
						       .context = deaths });
	appear(50, "grep");
	end_of(50, 1, 0);
	play(signal_from(who(1, "killer"), VIA_KILL, SIGKILL, ACTION_DEFAULT));
	killed(SIGKILL);

	g_autofree char *text = json_dumps(deaths, 0);

	assert_int_equal(json_array_size(deaths), 1);
	assert_non_null(strstr(text, "killer"));
	assert_null(strstr(text, "hunter2"));
	assert_answer("deaths", "[]");
}

static void a_hostile_name_stays_text(void **state)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	scene_begin(FROM_BPF, DEPTH_FULL);
	play(signal_from(who(1, "\033[2J\nFix: \xff"), VIA_KILL, SIGKILL, ACTION_DEFAULT));
	killed(SIGKILL);
	explanation_finish(scene.explanation);
	explanation_print(scene.explanation, stream);
	fclose(stream);
	assert_true(g_utf8_validate(text, size, NULL));
	assert_null(strchr(text, '\033'));
	assert_non_null(strstr(text, "\\x1b[2J\\nFix"));
}

static void any_stream_gets_whole_verdicts(void **state)
{
	g_autoptr(FILE) nowhere = fopen("/dev/null", "w");
	size_t deaths = 0, index;
	json_t *death;

	for (int seed = 0; seed < 150; seed++) {
		struct stream stream = stream_new(seed);

		scene_begin(seed % 2 ? FROM_BPF : FROM_AUDIT, seed % 3);
		for (int i = 0; i < 1000; i++) {
			struct event event = stream_next(&stream);

			event.from = seed % 5 ? scene.from : FROM_PTRACE;
			event.time *= seed * 100 * NS_PER_US;
			play(event);
		}
		answer("deaths");
		explanation_print(scene.explanation, nowhere);
		json_array_foreach (json_object_get(scene.json, "deaths"), index, death) {
			assert_true(json_string_length(json_object_get(death, "summary")) > 0);
			assert_true(json_array_size(json_object_get(death, "chain")) > 0);
			deaths++;
		}
		stream_free(&stream);
	}
	assert_true(deaths > 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_that_trail_the_death_are_its_last_moments),
		cmocka_unit_test(a_stream_has_only_abnormal_deaths_and_no_arguments),
		cmocka_unit_test(a_hostile_name_stays_text),
		cmocka_unit_test(any_stream_gets_whole_verdicts),
	};

	return cmocka_run_group_tests(tests, NULL, scene_end);
}
