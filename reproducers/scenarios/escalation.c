/* A service manager asks with SIGTERM, is not obeyed, and sends SIGKILL. */
#include "reproducers/support/scenario.h"

static int heard[2];

static void on_term(int signo)
{
	byte_send(heard[1]);
}

static void stubborn(void)
{
	handle(SIGTERM, on_term, 0);
	idle_victim();
}

static void insist(pid_t pid)
{
	process_end(pid);
}

int main(void)
{
	must(pipe(heard));

	pid_t victim = process_start(stubborn);

	be_culprit();
	must(kill(victim, SIGTERM));
	byte_receive(heard[0]);
	insist(victim);
}
