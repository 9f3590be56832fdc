/* An interval timer or an alarm outlives exec, which resets the handler. */
#include "reproducers/support/scenario.h"

static void start_timer(void)
{
	if (variant("alarm"))
		alarm(1);
	else
		itimer_start(variant("virtual") ? ITIMER_VIRTUAL : ITIMER_PROF, 60000);
}

static void replace_program(void)
{
	exec_successor(variant("alarm") ? "wait" : "spin", -1);
}

static void launcher(void)
{
	be_victim();
	handle(variant("alarm")     ? SIGALRM
	       : variant("virtual") ? SIGVTALRM
				    : SIGPROF,
	       count_signal, 0);
	start_timer();
	if (variant("thread"))
		thread_run(replace_program);
	replace_program();
}

int main(void)
{
	if (variant("child"))
		process_run(launcher);
	else
		launcher();
}
