/* A preloaded sampler that uses signal 38, as VTune's does. */
#include <signal.h>
#include <time.h>

static void on_sample(int signo)
{
}

static __attribute__((constructor)) void sampler_start(void)
{
	struct sigevent how = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = 38 };
	struct timespec period = { 0, 10000000 };
	timer_t timer;

	sigaction(38, &(struct sigaction){ .sa_handler = on_sample, .sa_flags = SA_RESTART }, NULL);
	timer_create(CLOCK_MONOTONIC, &how, &timer);
	timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL);
}
