/* The collector gets no CPU while its target runs on, and the kernel's ring overflows. */
#include "reproducers/support/scenario.h"

static int go[2], done[2];

static void target(void)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	ready();
	byte_receive(go[0]);
	spin(600);
	byte_send(done[1]);
	wait_forever();
}

int main(void)
{
	struct timespec resolution;

	must(clock_getres(CLOCK_MONOTONIC, &resolution));
	if (resolution.tv_nsec > 1)
		skipped("needs high-resolution timers, to sample fast enough");
	must(pipe(go));
	must(pipe(done));

	pid_t sampled = process_start(target);
	pid_t collector = recorder_start("collect", sampled, "--frequency=5000");

	must(kill(collector, SIGSTOP));
	must(waitpid(collector, NULL, WUNTRACED));
	byte_send(go[1]);
	byte_receive(done[0]);
	must(kill(collector, SIGCONT));
	process_end(sampled);
	process_wait(collector);
}
