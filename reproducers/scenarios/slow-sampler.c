/* A sampling handler takes longer than the interval, so most of its signals merge. */
#include "reproducers/support/scenario.h"

static void take_sample(int signo)
{
	if (++signals_counted < 25)
		spin(12);
}

int main(void)
{
	be_victim();
	handle(SIGPROF, take_sample, SA_RESTART);
	itimer_start(ITIMER_PROF, 1000);
	while (signals_counted < 25)
		spin(1);
}
