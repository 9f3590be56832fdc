/* Causes of death, in the cases that a real kernel can't be made to produce on demand. */
#include "tests/unit/scene.h"

static struct event fault_at(uint64_t address, const char *stack, enum action action)
{
	struct event event = signal_from(NULL, VIA_FAULT, SIGSEGV, action);

	event.signal.code = SEGV_MAPERR;
	event.signal.address = address;
	event.signal.sp = 0x7ffd00000000;
	event.stack = calls(stack);
	return event;
}

static void arm_descriptor(int fd, const char *caller)
{
	struct event event = next(EVENT_DESCRIPTOR, VICTIM);

	event.stack = calls(caller);
	event.descriptor = (struct descriptor_event){
		fd, fd, "socket:[1]", DESCRIPTOR_ASYNC, .known = 7, .async = true, .owner = VICTIM
	};
	play(event);
}

static void the_first_lethal_signal_is_the_cause(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	play(signal_from(who(1, "first"), VIA_KILL, 38, ACTION_DEFAULT));
	for (int i = 0; i < 10; i++)
		play(signal_from(who(2, "second"), VIA_KILL, 38, ACTION_DEFAULT));
	killed(38);
	assert_death("killed-by-process", "proven", "first");
}

static void merged_denied_and_empty_sends_are_never_blamed(void **state)
{
	const enum signal_result results[] = { RESULT_MERGED, RESULT_DENIED, RESULT_PROBE,
					       RESULT_IGNORED };

	scene_begin(FROM_BPF, DEPTH_FULL);
	for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
		struct event event = signal_from(who(1, "innocent"), VIA_KILL,
						 results[i] == RESULT_PROBE ? 0 : SIGKILL, 0);

		event.signal.result = results[i];
		play(event);
	}
	killed(SIGKILL);
	assert_death("unknown", "unknown", "null");
	assert_mentions("deaths.0.advice", "sigwatch --backend bpf");
}

static void a_claimed_pid_is_not_a_culprit(void **state)
{
	scene_begin(FROM_PTRACE, DEPTH_FULL);

	struct event event = signal_from(NULL, VIA_SIGQUEUE, SIGTERM, ACTION_DEFAULT);

	event.signal.claimed_pid = 1;
	play(event);
	killed(SIGTERM);
	assert_death("killed-by-process", "likely", "null");
	assert_mentions("deaths.0.doubts.0", "claims to be from pid 1");
}

static void a_reused_pid_inherits_nothing(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	play(signal_from(who(1, "innocent"), VIA_KILL, SIGTERM, ACTION_DEFAULT));
	appear(50, "shell");

	struct event fork = next(EVENT_FORK, 50);

	fork.fork.child = VICTIM;
	play(fork);
	killed(SIGTERM);
	assert_death("unknown", "unknown", "null");
}

static void a_send_may_be_reported_after_its_delivery_and_the_death(void **state)
{
	scene_begin(FROM_PTRACE, DEPTH_FULL);

	struct event send = signal_from(who(1, "killer"), VIA_KILL, SIGTERM, ACTION_DEFAULT);

	play(delivery_of(SIGTERM, ACTION_DEFAULT));
	killed(SIGTERM);
	play(send);
	assert_death("killed-by-process", "proven", "killer");
}

static void a_send_to_the_corpse_is_not_the_cause(void **state)
{
	scene_begin(FROM_PTRACE, DEPTH_FULL);
	killed(SIGKILL);
	play(signal_from(who(1, "latecomer"), VIA_KILL, SIGKILL, ACTION_DEFAULT));
	assert_death("unknown", "unknown", "null");
}

static void the_program_that_armed_is_blamed_across_two_execs(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	play(profiling_timer("arm;main"));
	exec_as("sh");
	exec_as("server");
	play(signal_from(NULL, VIA_ITIMER, SIGPROF, ACTION_DEFAULT));
	killed(SIGPROF);
	assert_death("timer-survived-exec", "proven", "app");
	assert_answer("deaths.0.comm", "server");
	assert_answer("deaths.0.culprit.stack.0.function", "arm");
}

static void a_timer_armed_again_after_exec_did_not_survive_it(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	set_handler(SIGPROF, function_in("/bin/app", "tick"), "main");
	play(profiling_timer("old"));
	exec_as("server");
	play(profiling_timer("new"));
	play(signal_from(NULL, VIA_ITIMER, SIGPROF, ACTION_DEFAULT));
	killed(SIGPROF);
	assert_death("unhandled-timer", "proven", "server");
}

static void plain_sigio_does_not_choose_between_descriptors(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	arm_descriptor(3, "one");
	arm_descriptor(4, "other");
	play(signal_from(NULL, VIA_DESCRIPTOR, SIGIO, ACTION_DEFAULT));
	killed(SIGIO);
	assert_death("unhandled-fd-signal", "likely", "app");
	assert_answer("deaths.0.culprit.stack", "null");
}

static void restating_o_async_does_not_move_the_blame(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	arm_descriptor(3, "arm");
	arm_descriptor(3, "set_nonblocking");
	play(signal_from(NULL, VIA_DESCRIPTOR, SIGIO, ACTION_DEFAULT));
	killed(SIGIO);
	assert_answer("deaths.0.culprit.stack.0.function", "arm");
}

static void routine_faults_of_other_threads_do_not_hide_the_crash(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	play(fault_at(0x10, "bug;main", ACTION_HANDLER));
	play(delivery_of(SIGSEGV, ACTION_HANDLER));

	struct event poll = fault_at(0x5000, "safepoint", ACTION_HANDLER);
	struct event polled = delivery_of(SIGSEGV, ACTION_HANDLER);
	struct event abort = signal_from(who(VICTIM, "app"), VIA_TGKILL, SIGABRT, ACTION_DEFAULT);

	poll.tid = polled.tid = VICTIM + 1;
	play(poll);
	play(polled);
	abort.stack = calls("abort;report;" FUNCTION_SIGNAL_FRAME ";bug;main");
	play(abort);
	killed(SIGABRT);
	assert_death("fault", "proven", "app");
	assert_answer("deaths.0.culprit.stack.0.function", "bug");
}

static void an_abort_outside_the_handler_is_not_the_earlier_fault(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	play(fault_at(0x5000, "safepoint;main", ACTION_HANDLER));
	play(delivery_of(SIGSEGV, ACTION_HANDLER));

	struct event abort = signal_from(who(VICTIM, "app"), VIA_TGKILL, SIGABRT, ACTION_DEFAULT);

	abort.stack = calls("abort;__assert_fail;check;main");
	play(abort);
	killed(SIGABRT);
	assert_death("self-signal", "proven", "app");
	assert_mentions("deaths.0.summary", "assertion");
}

static void a_write_off_the_top_of_the_stack_is_no_overflow(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	play(fault_at(0x7ffd00003000, "strcpy;main", ACTION_DEFAULT));
	killed(SIGSEGV);
	assert_death("fault", "proven", "app");
}

static void an_oom_mark_on_a_killed_process_is_not_the_cause(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	play(signal_from(who(1, "killer"), VIA_KILL, SIGKILL, ACTION_DEFAULT));
	play(next(EVENT_OOM, VICTIM));
	killed(SIGKILL);
	assert_death("killed-by-process", "proven", "killer");
}

static void a_reload_long_ago_did_not_cause_the_exit(void **state)
{
	scene_begin(FROM_BPF, DEPTH_FULL);
	play(signal_from(who(1, "logrotate"), VIA_KILL, SIGHUP, ACTION_HANDLER));
	play(delivery_of(SIGHUP, ACTION_HANDLER));
	scene.time += 30 * NS_PER_S;
	end_of(VICTIM, 0, 0);
	assert_death("exit", "proven", "null");
}

static void a_logged_send_that_was_outlived_is_no_death(void **state)
{
	scene_begin(FROM_AUDIT, DEPTH_NONE);
	play(signal_from(who(1, "logrotate"), VIA_KILL, SIGHUP, ACTION_UNKNOWN));
	scene.time += 60 * NS_PER_S;

	struct event probe = signal_from(who(2, "monitor"), VIA_KILL, 0, ACTION_UNKNOWN);

	probe.signal.result = RESULT_PROBE;
	play(probe);
	assert_answer("deaths", "[]");
}

static void go_catching_its_own_reraise_does_not_hide_the_sender(void **state)
{
	scene_begin(FROM_BPF, DEPTH_LIGHT);
	play(signal_from(who(1, "killer"), VIA_KILL, SIGTERM, ACTION_HANDLER));
	play(delivery_of(SIGTERM, ACTION_HANDLER));
	play(signal_from(who(VICTIM, "app"), VIA_TGKILL, SIGTERM, ACTION_HANDLER));
	play(delivery_of(SIGTERM, ACTION_HANDLER));
	play(signal_from(who(VICTIM, "app"), VIA_TGKILL, SIGTERM, ACTION_DEFAULT));
	killed(SIGTERM);
	assert_death("killed-by-process", "proven", "killer");
}

static void a_logged_reraise_is_blamed_on_the_first_sender(void **state)
{
	scene_begin(FROM_AUDIT, DEPTH_NONE);
	play(signal_from(who(1, "killer"), VIA_KILL, SIGTERM, ACTION_UNKNOWN));
	play(signal_from(who(VICTIM, "app"), VIA_TGKILL, SIGTERM, ACTION_UNKNOWN));
	killed(SIGTERM);
	assert_death("killed-by-process", "likely", "killer");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_lethal_signal_is_the_cause),
		cmocka_unit_test(merged_denied_and_empty_sends_are_never_blamed),
		cmocka_unit_test(a_claimed_pid_is_not_a_culprit),
		cmocka_unit_test(a_reused_pid_inherits_nothing),
		cmocka_unit_test(a_send_may_be_reported_after_its_delivery_and_the_death),
		cmocka_unit_test(a_send_to_the_corpse_is_not_the_cause),
		cmocka_unit_test(the_program_that_armed_is_blamed_across_two_execs),
		cmocka_unit_test(a_timer_armed_again_after_exec_did_not_survive_it),
		cmocka_unit_test(plain_sigio_does_not_choose_between_descriptors),
		cmocka_unit_test(restating_o_async_does_not_move_the_blame),
		cmocka_unit_test(routine_faults_of_other_threads_do_not_hide_the_crash),
		cmocka_unit_test(an_abort_outside_the_handler_is_not_the_earlier_fault),
		cmocka_unit_test(a_write_off_the_top_of_the_stack_is_no_overflow),
		cmocka_unit_test(an_oom_mark_on_a_killed_process_is_not_the_cause),
		cmocka_unit_test(a_reload_long_ago_did_not_cause_the_exit),
		cmocka_unit_test(a_logged_send_that_was_outlived_is_no_death),
		cmocka_unit_test(go_catching_its_own_reraise_does_not_hide_the_sender),
		cmocka_unit_test(a_logged_reraise_is_blamed_on_the_first_sender),
	};

	return cmocka_run_group_tests(tests, NULL, scene_end);
}
