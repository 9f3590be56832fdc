/* One process ends another, by each call that can. The sender is gone a moment later. */
#include "reproducers/support/scenario.h"

static pid_t victim;

static void send_signal(void)
{
	if (variant("tkill")) {
		must(syscall(SYS_tkill, victim, SIGTERM));
	} else if (variant("tgkill")) {
		must(tgkill(victim, victim, SIGTERM));
	} else if (variant("sigqueue")) {
		must(sigqueue(victim, SIGNAL_38, (union sigval){ 0 }));
	} else if (variant("pidfd")) {
		long fd = syscall(SYS_pidfd_open, victim, 0);

		if (fd < 0) {
			kill(victim, SIGKILL);
			skipped("needs pidfds, from Linux 5.3: %m");
		}
		must(syscall(SYS_pidfd_send_signal, fd, SIGTERM, NULL, 0));
	} else if (variant("group")) {
		must(killpg(victim, SIGTERM));
	} else {
		must(kill(victim, variant("sigkill")   ? SIGKILL
				  : variant("sigsegv") ? SIGSEGV
						       : SIGTERM));
	}
}

static void sender(void)
{
	be_culprit();
	if (variant("thread"))
		thread_run(send_signal);
	else
		send_signal();
}

static void leader(void)
{
	must(setpgid(0, 0));
	idle_victim();
}

int main(void)
{
	victim = process_start(leader);
	process_run(sender);
	process_wait(victim);
}
