/* A sampling timer runs while its signal is blocked or ignored, so the profile stays empty. */
#include "reproducers/support/scenario.h"

int main(void)
{
	if (variant("inherited")) {
		block(SIGPROF);
		must(execl("/proc/self/exe", "masked-sampler", "heir", NULL));
	}
	be_victim();
	handle(SIGPROF, variant("ignored") ? SIG_IGN : count_signal, 0);
	if (variant(""))
		block(SIGPROF);
	itimer_start(ITIMER_PROF, 1000);
	spin(150);
}
