/* A crash handler catches a fault, then raises it again, aborts, or returns to fault once more. */
#include "reproducers/support/scenario.h"

static int *volatile nowhere;

static void report_crash(int signo)
{
	handle(signo, SIG_DFL, 0);
	if (variant("abort"))
		abort();
	if (!variant("return"))
		raise(signo);
}

static void misstep(void)
{
	*nowhere = 1;
}

int main(void)
{
	be_victim();
	handle(SIGSEGV, report_crash, 0);
	misstep();
}
