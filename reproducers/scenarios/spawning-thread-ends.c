/* PR_SET_PDEATHSIG fires when the thread that forked ends, even though its process lives on. */
#include "reproducers/support/scenario.h"

static void follow_parent(void)
{
	must(prctl(PR_SET_PDEATHSIG, variant("process") ? SIGKILL : SIGTERM));
}

static void worker(void)
{
	be_victim();
	follow_parent();
	ready();
	wait_forever();
}

static void spawner(void)
{
	be_culprit();
	process_start(worker);
}

int main(void)
{
	must(prctl(PR_SET_CHILD_SUBREAPER, 1));
	if (variant("process"))
		process_run(spawner);
	else
		thread_run(spawner);
	process_wait(-1);
}
