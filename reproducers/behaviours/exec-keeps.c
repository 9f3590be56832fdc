/* Which parts of a process's signal state does exec keep? */
#include "reproducers/support/scenario.h"

#define ASYNC_FD 100

static bool disposition_kept(int signo)
{
	struct sigaction action;

	must(sigaction(signo, NULL, &action));
	return action.sa_handler != SIG_DFL;
}

static void state_set(void)
{
	int ends[2];

	handle(SIGUSR1, count_signal, 0);
	handle(SIGIO, SIG_IGN, 0);
	block(SIGUSR2);
	raise(SIGUSR2);
	itimer_start(ITIMER_REAL, 1000000000);
	posix_timer_start(CLOCK_MONOTONIC, SIGALRM, 1000000000);
	must(altstack_set(16 * PAGE));
	must(prctl(PR_SET_PDEATHSIG, SIGTERM));
	must(pipe(ends));
	descriptor_arm(must(dup2(ends[0], ASYNC_FD)), 0);
}

static void state_report(void)
{
	struct itimerspec posix;
	struct itimerval real;
	stack_t alternate;
	sigset_t mask;
	int death_signo;

	must(sigprocmask(SIG_BLOCK, NULL, &mask));
	must(getitimer(ITIMER_REAL, &real));
	must(sigaltstack(NULL, &alternate));
	must(prctl(PR_GET_PDEATHSIG, &death_signo));
	observed("keeps%s%s%s%s%s%s%s%s%s", disposition_kept(SIGUSR1) ? " handler" : "",
		 disposition_kept(SIGIO) ? " SIG_IGN" : "",
		 sigismember(&mask, SIGUSR2) ? " mask" : "", is_pending(SIGUSR2) ? " pending" : "",
		 real.it_value.tv_sec ? " itimer" : "",
		 syscall(SYS_timer_gettime, 0, &posix) ? "" : " posix-timer",
		 alternate.ss_flags & SS_DISABLE ? "" : " altstack",
		 death_signo ? " pdeathsig" : "",
		 fcntl(ASYNC_FD, F_GETOWN) == getpid() ? " fd-owner" : "");
}

int main(void)
{
	if (variant("after"))
		state_report();
	state_set();
	must(execl("/proc/self/exe", "exec-keeps", "after", NULL));
}
