/* A write passes RLIMIT_FSIZE. The siginfo says that the victim sent SIGXFSZ to itself. */
#include "reproducers/support/scenario.h"

static void set_limit(pid_t pid)
{
	must(prlimit(pid, RLIMIT_FSIZE, &(struct rlimit){ PAGE, PAGE }, NULL));
}

static void administrator(void)
{
	be_culprit();
	set_limit(getppid());
}

int main(void)
{
	be_victim();
	if (variant("by-another"))
		process_run(administrator);
	else
		set_limit(0);
	must(pwrite(must(creat("big.log", 0600)), "", 1, PAGE));
}
