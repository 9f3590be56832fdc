/* Where a finding begins, and where it must keep quiet. */
#include "tests/unit/scene.h"

#define PROFILER function_in("/lib/libprof.so", "on_sample")
#define RUNTIME function_in("/bin/app", "runtime.cgoSigtramp")

static void a_handler_replaced_by_its_own_module_is_no_finding(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	set_handler(SIGINT, function_in("/bin/app", "one"), "main");
	set_handler(SIGINT, function_in("/bin/app", "other"), "main");
	assert_answer("findings", "[]");
}

static void an_override_becomes_a_warning_when_the_loser_arms_its_timer(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	set_handler(SIGPROF, PROFILER, "init");
	set_handler(SIGPROF, RUNTIME, "runtime.setsig");

	struct event timer = profiling_timer("start");

	((struct stack *)timer.stack)->frames[0] = function_in("/lib/libprof.so", "start");
	play(timer);
	end_of(VICTIM, 0, 0);
	assert_answer("findings.0.kind", "handler-overridden");
	assert_answer("findings.0.severity", "warning");
	assert_answer("findings.0.culprit.stack.0.function", "runtime.setsig");
	assert_answer("findings.1", "null");
}

static void giving_a_handler_back_is_no_warning(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	set_handler(SIGPROF, RUNTIME, "runtime.setsig");
	set_handler(SIGPROF, PROFILER, "start");
	play(profiling_timer("start"));
	set_handler(SIGPROF, RUNTIME, "stop");
	end_of(VICTIM, 0, 0);
	assert_answer("findings.0.severity", "note");
	assert_answer("findings.1", "null");
}

static void probes_are_summed_by_program(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	for (int i = 0; i < 30; i++) {
		struct event probe =
			signal_from(who(1 + i, i % 3 ? "monit" : "cron"), VIA_KILL, 0, 0);

		probe.signal.result = RESULT_PROBE;
		play(probe);
	}
	assert_answer("findings.0.count", "10");
	assert_answer("findings.1.count", "20");
	assert_answer("findings.1.severity", "note");
}

static void a_continued_process_was_not_left_stopped(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	play(signal_from(who(1, "spy"), VIA_KILL, SIGSTOP, ACTION_DEFAULT));

	struct event resume = signal_from(who(1, "spy"), VIA_KILL, SIGCONT, ACTION_DEFAULT);

	resume.signal.result = RESULT_IGNORED;
	play(resume);
	assert_answer("findings", "[]");
}

static void a_stop_that_outlasts_the_recording_is_a_warning(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	play(signal_from(who(1, "spy"), VIA_KILL, SIGSTOP, ACTION_DEFAULT));
	scene.time += 5 * NS_PER_S;
	play(next(EVENT_END, 0));
	assert_answer("findings.0.kind", "left-stopped");
	assert_answer("findings.0.severity", "warning");
	assert_answer("findings.0.culprit.comm", "spy");
}

static void cpu_samples_that_land_on_a_sleeper_are_skewed(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	play(profiling_timer("start"));
	for (int i = 0; i < 50; i++) {
		play(signal_from(NULL, VIA_ITIMER, SIGPROF, ACTION_HANDLER));

		struct event delivery = delivery_of(SIGPROF, ACTION_HANDLER);

		delivery.delivery.interruption = INTERRUPTED_EINTR;
		delivery.delivery.syscall = "pause";
		play(delivery);
	}
	end_of(VICTIM, 0, 0);
	assert_answer("findings.0.kind", "signals-merged");
	assert_mentions("findings.0.summary", "100% went to a thread that was asleep");
}

static void a_slow_barrier_fault_is_no_loop(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	for (int i = 0; i < 500; i++) {
		scene.time += 50 * NS_PER_MS;
		play(signal_from(NULL, VIA_FAULT, SIGSEGV, ACTION_HANDLER));
		play(delivery_of(SIGSEGV, ACTION_HANDLER));
	}
	assert_answer("findings", "[]");
}

static void a_loop_is_seen_on_a_host_that_keeps_it_waiting(void **state)
{
	scene_begin(FROM_PTRACE, DEPTH_FULL);
	for (int i = 0; i < 200; i++) {
		scene.time += i % 3 ? 20 * NS_PER_MS : 0;
		play(signal_from(NULL, VIA_FAULT, SIGSEGV, ACTION_HANDLER));
		play(delivery_of(SIGSEGV, ACTION_HANDLER));
	}
	assert_answer("findings.0.kind", "signal-loop");
}

static void findings_past_the_limit_are_counted(void **state)
{
	scene_begin(FROM_AUDIT, DEPTH_NONE);
	for (int i = 0; i < 1200; i++) {
		struct event denied = signal_from(NULL, VIA_KILL, SIGTERM, 0);

		denied.pid = 1000 + i;
		denied.signal.result = RESULT_DENIED;
		play(denied);
	}
	assert_answer("findings.999.pid", "1999");
	assert_answer("findings_omitted", "200");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_handler_replaced_by_its_own_module_is_no_finding),
		cmocka_unit_test(an_override_becomes_a_warning_when_the_loser_arms_its_timer),
		cmocka_unit_test(giving_a_handler_back_is_no_warning),
		cmocka_unit_test(probes_are_summed_by_program),
		cmocka_unit_test(a_continued_process_was_not_left_stopped),
		cmocka_unit_test(a_stop_that_outlasts_the_recording_is_a_warning),
		cmocka_unit_test(cpu_samples_that_land_on_a_sleeper_are_skewed),
		cmocka_unit_test(a_slow_barrier_fault_is_no_loop),
		cmocka_unit_test(a_loop_is_seen_on_a_host_that_keeps_it_waiting),
		cmocka_unit_test(findings_past_the_limit_are_counted),
	};

	return cmocka_run_group_tests(tests, NULL, scene_end);
}
