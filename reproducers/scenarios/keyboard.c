/* A terminal signals its foreground job: for Ctrl-C, for Ctrl-\, or because it hung up. */
#include "reproducers/support/scenario.h"

static int master;

static void job(void)
{
	const char *name = ptsname(master);

	close(master);
	must(setsid());
	must(name ? open(name, O_RDWR) : -1);
	idle_victim();
}

int main(void)
{
	master = posix_openpt(O_RDWR | O_NOCTTY);
	if (master < 0)
		skipped("needs a pseudo-terminal: %m");
	must(unlockpt(master));

	pid_t victim = process_start(job);

	if (variant("hang-up"))
		close(master);
	else
		must(write(master, variant("quit") ? "\034" : "\003", 1));
	process_wait(victim);
}
