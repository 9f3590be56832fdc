/* An O_ASYNC socket outlives exec, and data that arrives afterwards kills the new program. */
#include "reproducers/support/scenario.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

static int ends[2];

static void arm_socket(void)
{
	if (variant("ioctl")) {
		must(ioctl(ends[0], FIOSETOWN, &(int){ getpid() }));
		must(ioctl(ends[0], FIOASYNC, &(int){ 1 }));
	} else {
		descriptor_arm(ends[0], variant("realtime") ? SIGNAL_38 : 0);
	}
}

static void holder(void)
{
	prctl(PR_SET_NAME, IMPOSTOR_NAME);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	ready();
	wait_forever();
}

int main(void)
{
	be_victim();
	must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	handle(variant("realtime") ? SIGNAL_38 : SIGIO, count_signal, 0);
	if (variant("thread"))
		thread_run(arm_socket);
	else
		arm_socket();
	if (variant("held-by-child")) {
		must(fcntl(ends[0], F_SETFD, FD_CLOEXEC));
		process_start(holder);
	}
	exec_successor("wait", ends[1]);
}
