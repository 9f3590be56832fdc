/* A tracer that set PTRACE_O_EXITKILL exits, and takes its tracee along. */
#include "reproducers/support/scenario.h"

#include <sys/ptrace.h>

static pid_t victim;

static void debugger(void)
{
	be_culprit();
	if (ptrace(PTRACE_SEIZE, victim, 0, PTRACE_O_EXITKILL)) {
		kill(victim, SIGKILL);
		skipped("needs a target that nobody traces yet: %m");
	}
}

static void debuggee(void)
{
	prctl(PR_SET_PTRACER, getppid());
	idle_victim();
}

int main(void)
{
	victim = process_start(debuggee);
	process_run(debugger);
	process_wait(victim);
}
