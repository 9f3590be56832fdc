/* A blocked signal stays pending through exec, and meets the default action when unblocked. */
#include "reproducers/support/scenario.h"

static void send_signal(void)
{
	be_culprit();
	must(kill(getppid(), SIGUSR1));
}

int main(void)
{
	be_victim();
	handle(SIGUSR1, count_signal, 0);
	block(SIGUSR1);
	process_run(send_signal);
	exec_successor("unblock", -1);
}
