/* A stop command runs as another user than its target, and is refused. */
#include "reproducers/support/scenario.h"

static void stop_command(void)
{
	be_culprit();
	must(setuid(NOBODY));
	must(kill(getppid(), SIGTERM) && errno == EPERM ? 0 : -1);
}

int main(void)
{
	root_require();
	be_victim();
	process_run(stop_command);
}
