/* Which thread takes the signal of a timer on the whole process's CPU time? */
#include "reproducers/support/scenario.h"

#define SIGNALS 30

static volatile sig_atomic_t on_main_thread;

static void on_tick(int signo)
{
	if (signals_counted < SIGNALS) {
		on_main_thread += gettid() == getpid();
		signals_counted++;
	}
}

static void busy(void)
{
	if (variant("itimer"))
		itimer_start(ITIMER_PROF, 4000);
	else
		posix_timer_start(CLOCK_PROCESS_CPUTIME_ID, SIGPROF, 4000);
	while (signals_counted < SIGNALS)
		spin(1);
}

int main(void)
{
	handle(SIGPROF, on_tick, SA_RESTART);
	thread_run(busy);
	observed(on_main_thread > SIGNALS / 2 ? "the idle main thread" : "the busy thread");
}
