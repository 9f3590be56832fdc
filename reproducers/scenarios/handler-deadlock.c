/* A handler waits for a lock that the code it interrupted holds, as one that calls malloc may. */
#include "reproducers/support/scenario.h"

#include <pthread.h>

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;

static void record_sample(int signo)
{
	ready();
	pthread_mutex_lock(&heap_lock);
}

static void allocate(void)
{
	be_victim();
	handle(SIGPROF, record_sample, 0);
	pthread_mutex_lock(&heap_lock);
	raise(SIGPROF);
}

int main(void)
{
	pid_t victim = process_start(allocate);

	dwell(2600);
	process_end(victim);
}
