/* A timer fires with no handler set, while another process is on the CPU to take the blame. */
#include "reproducers/support/scenario.h"

#include <sched.h>

static void start_timer(void)
{
	if (variant("posix"))
		posix_timer_start(CLOCK_MONOTONIC, SIGNAL_38, 10000);
	else
		itimer_start(ITIMER_REAL, 10000);
}

static void bystander(void)
{
	prctl(PR_SET_NAME, IMPOSTOR_NAME);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	ready();
	spin_forever();
}

int main(void)
{
	cpu_set_t one;

	be_victim();
	/* On one CPU, the timer's interrupt is sure to find the bystander running. */
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	process_start(bystander);
	start_timer();
	wait_forever();
}
