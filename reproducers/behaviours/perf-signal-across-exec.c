/* Does a perf descriptor's overflow signal reach the program that comes after exec? */
#include "reproducers/support/counter.h"

static void holder(void)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	ready();
	wait_forever();
}

static void launcher(void)
{
	bool during = variant("during-exec");
	bool closes = during || variant("close-on-exec") || variant("held-by-child");
	struct perf_event_attr clock =
		counter_describe(PERF_COUNT_SW_TASK_CLOCK, during ? 100000 : 10000000);

	/* An overflow inside exec itself leaves its signal pending for the new program. */
	clock.exclude_kernel = !during;
	clock.remove_on_exec = variant("remove-on-exec");
	handle(SIGIO, count_signal, SA_RESTART);
	descriptor_arm(counter_open(&clock, closes ? PERF_FLAG_FD_CLOEXEC : 0), 0);
	if (variant("held-by-child"))
		process_start(holder);
	exec_successor("work", -1);
}

int main(void)
{
	observed("%s", fate(process_run(launcher)));
}
