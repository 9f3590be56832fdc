/* A library replaces a Go-like runtime's handler, and leaves out SA_ONSTACK. */
#include "reproducers/support/scenario.h"

/* The name that Go's handler has in a program that calls C. */
void runtime_handler(int signo) __asm__("runtime.cgoSigtramp");

void runtime_handler(int signo)
{
	signals_counted++;
}

int main(void)
{
	void *library;

	be_victim();
	must(altstack_set(8 * PAGE));
	handle(SIGURG, runtime_handler, SA_ONSTACK | SA_RESTART);
	handle(SIGPROF, runtime_handler, SA_ONSTACK | SA_RESTART);
	sampler_load("sampler_install", &library)(SIGPROF);
	raise(SIGPROF);
}
