/* A server takes SIGTERM, through a handler, a signalfd or sigwait, and exits with status 0. */
#include "reproducers/support/scenario.h"

#include <sys/signalfd.h>

static void server(void)
{
	struct signalfd_siginfo request;
	sigset_t term, none;

	be_victim();
	sigemptyset(&none);
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	block(SIGTERM);
	if (variant("signalfd")) {
		int fd = must(signalfd(-1, &term, 0));

		ready();
		must(read(fd, &request, sizeof(request)));
	} else if (variant("sigwait")) {
		ready();
		must(TEMP_FAILURE_RETRY(sigwaitinfo(&term, NULL)));
	} else {
		handle(SIGTERM, count_signal, 0);
		ready();
		sigsuspend(&none);
	}
}

static void request_stop(pid_t pid)
{
	must(kill(pid, SIGTERM));
}

int main(void)
{
	pid_t victim = process_start(server);

	be_culprit();
	request_stop(victim);
	process_wait(victim);
}
