/* Does a process's CPU timer keep firing while the threads that it fires on come and go? */
#include "reproducers/support/scenario.h"

static void brief(void)
{
	spin(1);
}

int main(void)
{
	handle(SIGPROF, count_signal, SA_RESTART);
	posix_timer_start(CLOCK_PROCESS_CPUTIME_ID, SIGPROF, 500);
	for (int thread = 0; thread < 100; thread++)
		thread_run(brief);
	signals_counted = 0;
	for (int waited = 0; waited < 200 && signals_counted < 2; waited++)
		spin(1);
	observed(signals_counted < 2 ? "stopped firing" : "keeps firing");
}
