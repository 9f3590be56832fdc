/* Another process attaches with ptrace, or writes to the target's memory. */
#include "reproducers/support/scenario.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

static void inject(void)
{
	static char patch;
	struct iovec place = { &patch, 1 };
	pid_t target = getppid();

	be_culprit();
	if (variant("write")) {
		if (process_vm_writev(target, &place, 1, &place, 1, 0) < 0)
			skipped("needs permission to write to its parent: %m");
	} else if (ptrace(PTRACE_SEIZE, target, 0, 0)) {
		skipped("needs a target that nobody traces yet: %m");
	}
}

int main(void)
{
	be_victim();
	prctl(PR_SET_PTRACER, getpid());
	process_run(inject);
}
