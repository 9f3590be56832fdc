/* A wall-clock sampler's timer makes poll fail with EINTR, which SA_RESTART can't prevent. */
#include "reproducers/support/scenario.h"

#include <poll.h>

static void start_timer(void)
{
	itimer_start(ITIMER_REAL, 2000);
}

int main(void)
{
	be_victim();
	handle(SIGALRM, count_signal, SA_RESTART);
	start_timer();
	for (int failures = 0; failures < 50; failures++)
		poll(NULL, 0, -1);
}
