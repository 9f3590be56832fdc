/* A perf descriptor's overflow signal outlives exec, which resets the handler. */
#include "reproducers/support/counter.h"

static void arm_counter(void)
{
	struct perf_event_attr clock = counter_describe(PERF_COUNT_SW_TASK_CLOCK, 30000000);

	descriptor_arm(counter_open(&clock, 0), 0);
}

int main(void)
{
	be_victim();
	handle(SIGIO, count_signal, 0);
	arm_counter();
	exec_successor("spin", -1);
}
