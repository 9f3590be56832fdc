/* Which thread takes a descriptor's signal when a thread's id is named as its owner? */
#include "reproducers/support/scenario.h"

#include <semaphore.h>

static sem_t taken;
static volatile pid_t taker;

static void on_ready(int signo)
{
	taker = gettid();
	sem_post(&taken);
}

int main(void)
{
	struct f_owner_ex owner = { F_OWNER_TID, thread_start(wait_forever) };
	struct timespec limit = { time(NULL) + 3 };
	int ends[2];

	sem_init(&taken, 0, 0);
	must(pipe(ends));
	handle(SIGIO, on_ready, SA_RESTART);
	must(variant("setown") ? fcntl(ends[0], F_SETOWN, owner.pid)
			       : fcntl(ends[0], F_SETOWN_EX, &owner));
	must(fcntl(ends[0], F_SETFL, O_ASYNC));
	byte_send(ends[1]);
	if (TEMP_FAILURE_RETRY(sem_timedwait(&taken, &limit)))
		observed("no thread");
	observed(taker == owner.pid ? "the named thread" : "the main thread");
}
