/* SIGTERM does nothing to a container's process 1 that has no handler for it. */
#include "reproducers/support/scenario.h"

static int finish[2];

static void init(void)
{
	be_victim();
	ready();
	byte_receive(finish[0]);
}

static void request_stop(pid_t pid)
{
	must(kill(pid, SIGTERM));
}

int main(void)
{
	must(pipe(finish));
	pid_namespace_enter();

	pid_t victim = process_start(init);

	be_culprit();
	request_stop(victim);
	byte_send(finish[1]);
	process_wait(victim);
}
