/* The orders in which audit's and another back end's views of a send can arrive. */
#include "sigwatch/watch/merge.h"
#include "tests/unit/unit.h"

enum {
	TARGET = 100,
	CHILD = 101,
	SENDER = 200,
	STRANGER = 300,
};

static struct merge *merge;
static GString *told;

static void event_note(void *context, const struct event *event)
{
	const struct identity *sender = event->signal.sender;

	if (event->type == EVENT_SIGNAL)
		g_string_append_printf(told, "%d>%d:%s ", event->signal.signo, event->pid,
				       sender && sender->exe ? sender->exe : "?");
	else if (event->type == EVENT_EXIT)
		g_string_append_printf(told, "exit:%d ", event->exit.signo);
}

static void send_add_at(uint64_t time, enum origin from, pid_t pid, int signo)
{
	struct event event = event_blank(EVENT_SIGNAL, from, time, pid, pid);

	event.via = VIA_KILL;
	event.signal.signo = signo;
	event.signal.result = !signo               ? RESULT_PROBE
			      : from == FROM_AUDIT ? RESULT_SENT
						   : RESULT_QUEUED;
	event.signal.sender = identity_new(
		&(struct identity){ .pid = SENDER, .exe = from == FROM_PTRACE ? NULL : "kill" });
	merge_add(merge, &event);
	identity_unref(event.signal.sender);
}

static void send_add(enum origin from, pid_t pid, int signo)
{
	send_add_at(clock_now(), from, pid, signo);
}

static void exit_add(enum origin from, pid_t pid, int signo)
{
	struct event event = event_blank(EVENT_EXIT, from, clock_now(), pid, pid);

	event.exit.signo = signo;
	merge_add(merge, &event);
}

static void ticks_until(const char *expected)
{
	for (uint64_t end = clock_now() + 10 * NS_PER_S;
	     strcmp(told->str, expected) != 0 && clock_now() < end; g_usleep(1000))
		merge_tick(merge);
	assert_string_equal(told->str, expected);
}

static int merge_begin(void **state)
{
	struct event process = event_blank(EVENT_PROCESS, FROM_PROC, clock_now(), TARGET, TARGET);

	told = g_string_new(NULL);
	merge = merge_new((struct event_sink){ event_note });
	merge_add(merge, &process);
	merge_tick(merge);
	return 0;
}

static void merge_end(const char *expected)
{
	merge_close(merge);
	assert_string_equal(told->str, expected);
	g_string_free(told, true);
}

static void late_kill_precedes_its_death(void **state)
{
	uint64_t before = clock_now();

	exit_add(FROM_PTRACE, TARGET, SIGKILL);
	send_add_at(before, FROM_AUDIT, TARGET, SIGKILL);
	merge_end("9>100:kill exit:9 ");
}

static void kill_of_the_corpse_does_not_precede_its_death(void **state)
{
	exit_add(FROM_PTRACE, TARGET, SIGKILL);
	send_add_at(clock_now() + 1, FROM_AUDIT, TARGET, SIGKILL);
	merge_end("exit:9 ");
}

static void death_is_written_while_its_kill_is_still_awaited(void **state)
{
	uint64_t before = clock_now();

	exit_add(FROM_PTRACE, TARGET, SIGKILL);
	/* A stalled machine makes fewer ticks of a wait, never more. */
	for (int i = 0; i < 100 && !told->len; i++, g_usleep(1000))
		merge_tick(merge);
	assert_string_equal(told->str, "exit:9 ");
	assert_true(merge_is_waiting(merge) || clock_now() - before > MERGE_PATIENCE);
	send_add_at(before, FROM_AUDIT, TARGET, SIGKILL);
	merge_end("exit:9 9>100:kill ");
}

static void kill_that_never_comes_is_not_awaited_for_ever(void **state)
{
	exit_add(FROM_PTRACE, TARGET, SIGKILL);
	for (int i = 0; i < 10000 && merge_is_waiting(merge); i++, g_usleep(1000))
		merge_tick(merge);
	assert_false(merge_is_waiting(merge));
	merge_end("exit:9 ");
}

static void record_that_comes_after_the_exit_is_not_lost(void **state)
{
	uint64_t before = clock_now();

	exit_add(FROM_PROC, TARGET, 0);
	ticks_until("exit:0 ");
	send_add_at(before, FROM_AUDIT, TARGET, SIGUSR1);
	send_add(FROM_AUDIT, TARGET, SIGUSR2);
	merge_end("exit:0 10>100:kill ");
}

static void twins_join_in_either_order(void **state)
{
	send_add(FROM_PTRACE, TARGET, SIGUSR1);
	send_add(FROM_AUDIT, TARGET, SIGUSR1);
	send_add(FROM_AUDIT, TARGET, SIGUSR2);
	send_add(FROM_PTRACE, TARGET, SIGUSR2);
	merge_end("10>100:kill 12>100:kill ");
}

static void twin_of_one_already_out_is_dropped(void **state)
{
	send_add(FROM_BPF, TARGET, SIGUSR1);
	send_add(FROM_AUDIT, TARGET, SIGUSR2);
	ticks_until("10>100:kill 12>100:kill ");
	send_add(FROM_AUDIT, TARGET, SIGUSR1);
	send_add(FROM_BPF, TARGET, SIGUSR2);
	send_add(FROM_BPF, TARGET, SIGUSR2);
	merge_end("10>100:kill 12>100:kill 12>100:kill ");
}

static void blocked_signal_is_not_told_again_at_delivery(void **state)
{
	send_add(FROM_AUDIT, TARGET, SIGUSR1);
	ticks_until("10>100:kill ");
	send_add(FROM_PTRACE, TARGET, SIGUSR1);
	merge_end("10>100:kill ");
}

static void only_sends_to_the_watched_are_kept(void **state)
{
	struct event fork = event_blank(EVENT_FORK, FROM_PTRACE, clock_now(), TARGET, TARGET);

	send_add(FROM_AUDIT, STRANGER, 0);
	send_add(FROM_AUDIT, CHILD, 0);
	fork.fork.child = CHILD;
	merge_add(merge, &fork);
	merge_end("0>101:kill ");
}

static void crash_record_gives_an_unknown_status(void **state)
{
	exit_add(FROM_AUDIT, TARGET, SIGSEGV);
	exit_add(FROM_PROC, TARGET, 0);
	merge_end("exit:11 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(late_kill_precedes_its_death, merge_begin),
		cmocka_unit_test_setup(kill_of_the_corpse_does_not_precede_its_death, merge_begin),
		cmocka_unit_test_setup(death_is_written_while_its_kill_is_still_awaited,
				       merge_begin),
		cmocka_unit_test_setup(kill_that_never_comes_is_not_awaited_for_ever, merge_begin),
		cmocka_unit_test_setup(record_that_comes_after_the_exit_is_not_lost, merge_begin),
		cmocka_unit_test_setup(twins_join_in_either_order, merge_begin),
		cmocka_unit_test_setup(twin_of_one_already_out_is_dropped, merge_begin),
		cmocka_unit_test_setup(blocked_signal_is_not_told_again_at_delivery, merge_begin),
		cmocka_unit_test_setup(only_sends_to_the_watched_are_kept, merge_begin),
		cmocka_unit_test_setup(crash_record_gives_an_unknown_status, merge_begin),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
