/* The caller of rt_sigqueueinfo fills in si_pid itself, and names a process that did nothing. */
#include "reproducers/support/scenario.h"

static void impostor(void)
{
	prctl(PR_SET_NAME, IMPOSTOR_NAME);
	ready();
	wait_forever();
}

static void forge(pid_t victim, pid_t framed)
{
	siginfo_t claim = { .si_signo = SIGTERM, .si_code = SI_QUEUE };

	claim.si_pid = framed;
	must(syscall(SYS_rt_sigqueueinfo, victim, SIGTERM, &claim));
}

int main(void)
{
	pid_t framed = process_start(impostor);
	pid_t victim = process_start(idle_victim);

	be_culprit();
	forge(victim, framed);
	process_wait(victim);
	process_end(framed);
}
