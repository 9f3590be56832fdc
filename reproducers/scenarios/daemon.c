/* A daemon drops to a service account, which also makes it undumpable. Root then stops it. */
#include "reproducers/support/scenario.h"

#include <grp.h>

static void service(void)
{
	must(setsid());
	must(setgroups(0, NULL));
	must(setgid(NOBODY));
	must(setuid(NOBODY));
	idle_victim();
}

int main(void)
{
	root_require();

	pid_t victim = process_start(service);

	be_culprit();
	must(kill(victim, SIGTERM));
	process_wait(victim);
}
