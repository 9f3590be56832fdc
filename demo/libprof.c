/* Samples its own process by a perf descriptor's SIGIO, and forgets that programs exec. */
#include "demo/prof.h"

#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile sig_atomic_t samples;
static FILE *profile;

static void on_overflow(int signo)
{
	samples++;
}

static void profile_write(void)
{
	fprintf(profile, "%d samples\n", samples);
}

static void arm_counter(void)
{
	struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(clock),
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = 20000000,
					 .exclude_kernel = 1 };
	int fd = syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);

	if (fd < 0 || fcntl(fd, F_SETOWN, getpid()) || fcntl(fd, F_SETFL, O_ASYNC))
		err(1, "can't arm a perf event");
}

void prof_init(const char *path)
{
	profile = fopen(path, "w");
	if (!profile)
		err(1, "can't write %s", path);
	atexit(profile_write);
	signal(SIGIO, on_overflow);
	arm_counter();
}
