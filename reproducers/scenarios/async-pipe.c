/* A pipe is set to signal a process that has no handler. Its writer is not to blame. */
#include "reproducers/support/scenario.h"

static int ends[2];

static void arm_pipe(pid_t owner)
{
	must(fcntl(ends[0], F_SETOWN, owner));
	must(fcntl(ends[0], F_SETFL, O_ASYNC));
}

static void reader(void)
{
	be_victim();
	if (!variant("by-parent"))
		arm_pipe(getpid());
	ready();
	wait_forever();
}

static void writer(void)
{
	prctl(PR_SET_NAME, IMPOSTOR_NAME);
	byte_send(ends[1]);
}

int main(void)
{
	must(pipe(ends));

	pid_t victim = process_start(reader);

	if (variant("by-parent")) {
		be_culprit();
		arm_pipe(victim);
	}
	process_run(writer);
	process_wait(victim);
}
