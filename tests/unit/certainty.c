/* Which gaps in the evidence make a verdict less than proven. */
#include "tests/unit/scene.h"

static void lose(enum loss_kind kind)
{
	struct event loss = next(EVENT_LOSS, 0);

	loss.loss = (struct loss_event){ kind, 7, scene.time - 2 * NS_PER_MS };
	play(loss);
}

static void a_loss_near_the_death_lowers_certainty_even_if_reported_later(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	play(signal_from(who(1, "killer"), VIA_KILL, SIGKILL, ACTION_DEFAULT));
	killed(SIGKILL);
	lose(LOST_EVENTS);
	assert_death("killed-by-process", "likely", "killer");
	assert_mentions("deaths.0.doubts.0", "7 events were lost");
	assert_answer("recording.lost_events", "7");
}

static void losses_that_could_not_matter_leave_it_proven(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	lose(LOST_EVENTS);
	scene.time += 60 * NS_PER_S;
	lose(LOST_SIGNALS);
	play(signal_from(who(1, "killer"), VIA_KILL, SIGKILL, ACTION_DEFAULT));
	killed(SIGKILL);
	assert_death("killed-by-process", "proven", "killer");
}

static void damage_after_the_arming_lowers_certainty(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	play(profiling_timer("arm"));
	scene.time += 60 * NS_PER_S;
	play(event_blank(EVENT_DAMAGE, FROM_RECORDER, scene.time, 0, 0));
	play(signal_from(NULL, VIA_ITIMER, SIGPROF, ACTION_DEFAULT));
	killed(SIGPROF);
	assert_death("unhandled-timer", "likely", "app");
	assert_mentions("deaths.0.doubts.0", "damaged");
	assert_answer("recording.complete", "false");
	assert_answer("findings.0.kind", "recording-damaged");
}

static void light_depth_says_what_it_hid(void **state)
{
	scene_begin(FROM_BPF, DEPTH_LIGHT);
	exec_as("server");
	scene.time -= NS_PER_MS;
	play(profiling_timer(NULL));
	play(signal_from(NULL, VIA_ITIMER, SIGPROF, ACTION_DEFAULT));
	killed(SIGPROF);
	assert_death("timer-survived-exec", "likely", "app");
	assert_mentions("deaths.0.doubts.0", "--depth full");
}

static void a_logged_send_is_likely_at_best(void **state)
{
	scene_begin(FROM_AUDIT, DEPTH_NONE);
	play(signal_from(who(1, "killer"), VIA_KILL, SIGKILL, ACTION_UNKNOWN));
	assert_death("killed-by-process", "likely", "killer");
	assert_mentions("deaths.0.doubts.0", "no exit is on record");
}

static void an_audited_send_long_before_the_death_may_have_been_survived(void **state)
{
	for (int late = 0; late < 2; late++) {
		scene_begin(FROM_AUDIT, DEPTH_LIGHT);
		play(signal_from(who(1, "tester"), VIA_KILL, SIGSEGV, ACTION_UNKNOWN));
		scene.time += late * 3600 * NS_PER_S;
		killed(SIGSEGV);
		assert_death(late ? "unknown" : "killed-by-process", late ? "unknown" : "proven",
			     late ? "null" : "tester");
	}
}

static void a_send_that_took_seconds_to_kill_is_only_likely(void **state)
{
	scene_begin(FROM_AUDIT, DEPTH_LIGHT);
	play(signal_from(who(1, "tester"), VIA_KILL, SIGSEGV, ACTION_UNKNOWN));
	scene.time += 20 * NS_PER_S;
	killed(SIGSEGV);
	assert_death("killed-by-process", "likely", "tester");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_loss_near_the_death_lowers_certainty_even_if_reported_later),
		cmocka_unit_test(losses_that_could_not_matter_leave_it_proven),
		cmocka_unit_test(damage_after_the_arming_lowers_certainty),
		cmocka_unit_test(light_depth_says_what_it_hid),
		cmocka_unit_test(a_logged_send_is_likely_at_best),
		cmocka_unit_test(an_audited_send_long_before_the_death_may_have_been_survived),
		cmocka_unit_test(a_send_that_took_seconds_to_kill_is_only_likely),
	};

	return cmocka_run_group_tests(tests, NULL, scene_end);
}
