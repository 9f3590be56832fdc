/* An instruction faults: a write through a null pointer, a division by zero, or a trap. */
#include "reproducers/support/scenario.h"

static volatile int zero;
static int *volatile nowhere;

static void misstep(void)
{
	if (variant("divide"))
		zero = getpid() / zero;
	else if (variant("illegal"))
		__builtin_trap();
	else
		*nowhere = 1;
}

int main(void)
{
	be_victim();
	if (variant("thread"))
		thread_run(misstep);
	else
		misstep();
}
