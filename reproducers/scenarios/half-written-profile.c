/* A signal ends a program that has its profile open, with the rest still in a buffer. */
#include "reproducers/support/scenario.h"

static void profiled(void)
{
	be_victim();
	byte_send(must(creat("cpu.prof", 0600)));
	ready();
	wait_forever();
}

int main(void)
{
	pid_t victim = process_start(profiled);

	must(kill(victim, SIGTERM));
	process_wait(victim);
}
