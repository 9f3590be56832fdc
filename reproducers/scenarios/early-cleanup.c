/* The default action comes back while a timer or a descriptor still signals. */
#include "reproducers/support/scenario.h"

static void restore_default(int signo)
{
	handle(signo, SIG_DFL, 0);
}

static void install_once(int signo)
{
	handle(signo, count_signal, SA_RESETHAND);
}

static void with_descriptor(void)
{
	int ends[2];

	must(pipe(ends));
	handle(SIGIO, count_signal, 0);
	descriptor_arm(ends[0], 0);
	byte_send(ends[1]);
	restore_default(SIGIO);
	byte_send(ends[1]);
}

int main(void)
{
	be_victim();
	if (variant("descriptor")) {
		with_descriptor();
	} else if (variant("resethand")) {
		install_once(SIGPROF);
		itimer_start(ITIMER_PROF, 1000);
	} else {
		handle(SIGPROF, count_signal, 0);
		itimer_start(ITIMER_PROF, 10000);
		while (!signals_counted)
			spin(1);
		restore_default(SIGPROF);
	}
	spin_forever();
}
