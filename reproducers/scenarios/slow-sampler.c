/* A sampling handler takes longer than the interval, so most of its signals merge. */
#include "reproducers/support/scenario.h"

#define SAMPLES 12
#define TICKS_EACH 3

static volatile sig_atomic_t samples;

static void take_sample(int signo)
{
	int until = signals_counted + TICKS_EACH;

	if (++samples > SAMPLES)
		return;
	while (signals_counted < until)
		spin(1);
}

int main(void)
{
	be_victim();
	/*
	 * CPU timers expire only at ticks, and a busy host skips some. This one counts the real
	 * ticks, even when a sample has interrupted its own handler.
	 */
	handle(SIGNAL_38, count_signal, SA_RESTART | SA_NODEFER);
	posix_timer_start(CLOCK_PROCESS_CPUTIME_ID, SIGNAL_38, 4000);
	handle(SIGPROF, take_sample, SA_RESTART);
	itimer_start(ITIMER_PROF, 500);
	while (samples <= SAMPLES)
		spin(1);
}
