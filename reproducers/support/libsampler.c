/* Stands for a profiler's library: a second module that installs handlers. */
#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t samples;

static void on_sample(int signo)
{
	samples++;
}

void sampler_install(int signo)
{
	sigaction(signo, &(struct sigaction){ .sa_handler = on_sample, .sa_flags = SA_RESTART },
		  NULL);
}
