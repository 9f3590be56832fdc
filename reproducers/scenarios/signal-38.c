/* A program takes over the signal that a profiler's library samples with, and no sample arrives. */
#include "reproducers/support/scenario.h"

static void take_signal(void)
{
	handle(SIGNAL_38, count_signal, SA_RESTART);
}

int main(void)
{
	void *library;

	be_victim();
	sampler_load("sampler_install", &library)(SIGNAL_38);
	if (!variant("idle"))
		posix_timer_start(CLOCK_PROCESS_CPUTIME_ID, SIGNAL_38, 4000);
	take_signal();
	while (!variant("idle") && signals_counted < 5)
		spin(1);
}
