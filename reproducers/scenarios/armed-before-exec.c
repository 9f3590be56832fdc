/* A running process has a timer or a descriptor that would kill any program that it executed. */
#include "reproducers/support/scenario.h"

int main(void)
{
	int ends[2];

	if (variant("timer")) {
		handle(SIGPROF, count_signal, SA_RESTART);
		itimer_start(ITIMER_PROF, 1000000);
	} else {
		must(pipe(ends));
		handle(SIGIO, count_signal, SA_RESTART);
		descriptor_arm(ends[0], 0);
	}
	be_victim();
}
