/* A monitor asks with signal 0 whether a process is there. Nothing is sent. */
#include "reproducers/support/scenario.h"

static void monitor(void)
{
	be_culprit();
	for (int check = 0; check < 5; check++)
		must(kill(getppid(), 0));
}

int main(void)
{
	be_victim();
	process_run(monitor);
}
