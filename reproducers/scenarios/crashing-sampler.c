/* A profiler's SIGPROF handler follows a bad pointer, and takes the program down with it. */
#include "reproducers/support/scenario.h"

static int *volatile bad_frame;

static void walk_stack(int signo)
{
	*bad_frame = 1;
}

static void install_sampler(void)
{
	handle(SIGPROF, walk_stack, 0);
}

int main(void)
{
	be_victim();
	install_sampler();
	itimer_start(ITIMER_PROF, 1000);
	spin_forever();
}
