/* A shell exits while one of its jobs is stopped. The kernel hangs up the orphaned group. */
#include "reproducers/support/scenario.h"

static void job(void)
{
	must(setpgid(0, 0));
	be_victim();
	ready();
	raise(SIGSTOP);
	wait_forever();
}

static void shell(void)
{
	must(setsid());
	be_culprit();
	must(waitpid(process_start(job), NULL, WUNTRACED));
}

int main(void)
{
	must(prctl(PR_SET_CHILD_SUBREAPER, 1));
	process_run(shell);
	process_wait(-1);
}
