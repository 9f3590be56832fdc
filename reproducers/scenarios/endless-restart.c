/* A descriptor's signal restarts one call over and over, and the call never completes. */
#include "reproducers/support/scenario.h"

#define RESTARTS 40

static int silent[2], noisy[2], handled[2];

static void on_noise(int signo)
{
	byte_send(handled[1]);
	if (++signals_counted == RESTARTS)
		_exit(0);
}

static void arm_pipe(void)
{
	descriptor_arm(noisy[0], 0);
}

static void reader(void)
{
	be_victim();
	handle(SIGIO, on_noise, SA_RESTART);
	arm_pipe();
	ready();
	byte_receive(silent[0]);
}

int main(void)
{
	must(pipe(silent));
	must(pipe(noisy));
	must(pipe(handled));

	pid_t victim = process_start(reader);

	while (process_settle(victim)) {
		byte_send(noisy[1]);
		byte_receive(handled[0]);
	}
	process_wait(victim);
}
