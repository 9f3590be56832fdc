/* A write to cgroup.kill ends every process in the cgroup, with no call of the kill family. */
#include "reproducers/support/scenario.h"

static void member(void)
{
	cgroup_join();
	idle_victim();
}

static bool empty_cgroup(void)
{
	return cgroup_write("cgroup.kill", "1");
}

int main(void)
{
	cgroup_make(false);

	pid_t victim = process_start(member);

	be_culprit();
	if (!empty_cgroup()) {
		process_end(victim);
		skipped("needs cgroup.kill, from Linux 5.14");
	}
	process_wait(victim);
}
