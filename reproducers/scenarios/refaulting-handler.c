/* A handler returns without curing the fault, or raises its own signal without end. */
#include "reproducers/support/scenario.h"

#define FAULTS 200

/* Each level has a stack of its own to record. Many more would crowd out others' under one watcher.
 */
#define LEVELS 40

static int *volatile nowhere;

static void on_signal(int signo)
{
	if (++signals_counted == (variant("nested") ? LEVELS : FAULTS))
		_exit(0);
	if (variant("nested"))
		raise(signo);
}

int main(void)
{
	be_victim();
	if (variant("nested")) {
		handle(SIGUSR1, on_signal, SA_NODEFER);
		raise(SIGUSR1);
	}
	handle(SIGSEGV, on_signal, 0);
	*nowhere = 1;
}
