/* By the time a blocked signal is taken, its si_pid belongs to another process. */
#include "reproducers/support/scenario.h"

#include <linux/sched.h>

static pid_t victim;
static int go[2], named[2];

static void slow_victim(void)
{
	be_victim();
	block(SIGTERM);
	ready();
	byte_receive(go[0]);
	unblock(SIGTERM);
}

static void send_signal(void)
{
	be_culprit();
	must(kill(victim, SIGTERM));
}

static pid_t impostor_start(pid_t pid)
{
	struct clone_args wish = { .exit_signal = SIGCHLD,
				   .set_tid = (uintptr_t)&pid,
				   .set_tid_size = 1 };
	pid_t impostor = (pid_t)syscall(SYS_clone3, &wish, sizeof(wish));

	if (!impostor) {
		prctl(PR_SET_NAME, IMPOSTOR_NAME);
		byte_send(named[1]);
		wait_forever();
	}
	if (impostor < 0) {
		int code = errno;

		process_end(victim);
		skipped("needs root and Linux 5.5, to choose a pid: %s", strerror(code));
	}
	byte_receive(named[0]);
	return impostor;
}

int main(void)
{
	must(pipe(go));
	must(pipe(named));
	victim = process_start(slow_victim);

	pid_t sender = process_start(send_signal);

	process_wait(sender);

	pid_t impostor = impostor_start(sender);

	byte_send(go[1]);
	process_wait(victim);
	process_end(impostor);
}
