/* A periodic POSIX timer expires while its signal is ignored. What does a later handler get? */
#include "reproducers/support/scenario.h"

#define HOUR 3600

int main(void)
{
	handle(SIGNAL_38, SIG_IGN, 0);

	timer_t timer = posix_timer_start(CLOCK_MONOTONIC, SIGNAL_38, 0);
	struct itimerspec setting = { .it_value = { 0, 1 }, .it_interval = { HOUR } };

	must(timer_settime(timer, 0, &setting, NULL));
	/* Timers on one clock expire in order, so this returns after the first expiry. */
	dwell(20);
	handle(SIGNAL_38, count_signal, 0);
	must(timer_gettime(timer, &setting));
	observed("%s; %s", signals_counted ? "delivered late" : "dropped",
		 setting.it_value.tv_sec ? "timer runs on" : "timer stopped");
}
