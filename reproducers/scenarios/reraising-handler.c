/* A handler cleans up and raises its signal again, so the last sender is the victim itself. */
#include "reproducers/support/scenario.h"

static void on_term(int signo)
{
	handle(signo, SIG_DFL, 0);
	raise(signo);
}

static void tidy_victim(void)
{
	handle(SIGTERM, on_term, 0);
	idle_victim();
}

static void send_signal(pid_t pid)
{
	must(kill(pid, SIGTERM));
}

int main(void)
{
	pid_t victim = process_start(tidy_victim);

	be_culprit();
	send_signal(victim);
	process_wait(victim);
}
