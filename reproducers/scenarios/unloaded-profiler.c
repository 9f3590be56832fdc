/* A library installs a handler and is unloaded. The next signal jumps to where it was. */
#include "reproducers/support/scenario.h"

#include <dlfcn.h>

int main(void)
{
	void *library;

	be_victim();
	sampler_load("sampler_install", &library)(SIGPROF);
	dlclose(library);
	itimer_start(ITIMER_PROF, 1000);
	spin_forever();
}
