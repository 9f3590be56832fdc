/* SIGKILL ends sigwatch itself, so its recording has no end mark. */
#include "reproducers/support/scenario.h"

#include <sys/stat.h>

static void target(void)
{
	prctl(PR_SET_PTRACER, getppid());
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	ready();
	wait_forever();
}

int main(void)
{
	pid_t watched = process_start(target);
	pid_t recorder = recorder_start("sigwatch", watched, "--backend=ptrace");
	struct stat file;

	/* More than the header must have reached the disk. */
	while (!must(stat(FILE_EVIDENCE, &file)) && file.st_size < 100)
		dwell(10);
	process_end(recorder);
	process_end(watched);
}
