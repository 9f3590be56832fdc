/* A process passes RLIMIT_CPU; or a thread's CPU timer makes the kernel check RLIMIT_RTTIME. */
#include "reproducers/support/scenario.h"

static void set_limit(void)
{
	if (variant("rttime"))
		must(setrlimit(RLIMIT_RTTIME, &(struct rlimit){ 0, 0 }));
	else
		must(setrlimit(RLIMIT_CPU, &(struct rlimit){ 0, 10 }));
}

int main(void)
{
	be_victim();
	set_limit();
	if (variant("rttime")) {
		handle(SIGPROF, count_signal, 0);
		posix_timer_start(CLOCK_THREAD_CPUTIME_ID, SIGPROF, 1000);
	}
	spin_forever();
}
