/* Process 1 of a pid namespace exits, and the kernel kills all that is left inside. */
#include "reproducers/support/scenario.h"

static void init(void)
{
	be_culprit();
	process_start(idle_victim);
}

int main(void)
{
	pid_namespace_enter();
	process_run(init);
}
