/* A sampler stops its target to read it, and exits without continuing it. */
#include "reproducers/support/scenario.h"

static pid_t victim;

static void pause_target(void)
{
	be_culprit();
	must(kill(victim, SIGSTOP));
}

int main(void)
{
	victim = process_start(idle_victim);
	process_run(pause_target);
	must(waitpid(victim, NULL, WUNTRACED));
	process_end(victim);
}
