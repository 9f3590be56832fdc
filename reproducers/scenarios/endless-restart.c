/* A timer restarts one call over and over, and the call never completes. */
#include "reproducers/support/scenario.h"

static void on_tick(int signo)
{
	if (++signals_counted == 100)
		_exit(0);
}

static void start_timer(void)
{
	itimer_start(ITIMER_REAL, 1000);
}

int main(void)
{
	int ends[2];

	be_victim();
	must(pipe(ends));
	handle(SIGALRM, on_tick, SA_RESTART);
	start_timer();
	byte_receive(ends[0]);
}
