/* Two processes share a small cgroup. One allocates past its limit, and the other is killed. */
#include "reproducers/support/scenario.h"

#define LIMIT "16M"
#define SHARE (10 << 20)

static void memory_fill(void)
{
	must(mmap(NULL, SHARE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
		  -1, 0));
}

static void hoarder(void)
{
	int score = must(open("/proc/self/oom_score_adj", O_WRONLY));

	must(write(score, "1000", 4));
	close(score);
	cgroup_join();
	memory_fill();
	idle_victim();
}

static void allocator(void)
{
	prctl(PR_SET_NAME, IMPOSTOR_NAME);
	cgroup_join();
	memory_fill();
}

int main(void)
{
	cgroup_make(true);
	if (!cgroup_write("memory.max", LIMIT) && !cgroup_write("memory.limit_in_bytes", LIMIT))
		skipped("needs the memory controller below the current cgroup; a guest has it");
	cgroup_write("memory.swap.max", "0");
	cgroup_write("memory.swappiness", "0");
	/* Version 1 inherits a disabled OOM killer from the parent. */
	cgroup_write("memory.oom_control", "0");

	pid_t victim = process_start(hoarder);

	process_run(allocator);
	process_wait(victim);
}
