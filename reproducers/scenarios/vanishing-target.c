/*
 * A profiler's injector attaches to a server and probes each thread with signal 0. The server then
 * vanishes and leaves its profile unfinished, but it was a watchdog that killed it.
 */
#include "reproducers/support/scenario.h"

#include <sys/ptrace.h>

#define THREADS 3

static pid_t *threads;

static void server(void)
{
	be_victim();
	prctl(PR_SET_PTRACER, getppid());
	byte_send(must(creat("server.prof", 0600)));
	threads[0] = getpid();
	for (int at = 1; at < THREADS; at++)
		threads[at] = thread_start(wait_forever);
	ready();
	wait_forever();
}

static void injector(void)
{
	prctl(PR_SET_NAME, IMPOSTOR_NAME);

	/* This is refused where the watcher holds the ptrace slot. The probes go ahead. */
	bool attached = !ptrace(PTRACE_ATTACH, threads[0], 0, 0);

	if (attached)
		process_wait(threads[0]);
	for (int at = 0; at < THREADS; at++)
		must(tgkill(threads[0], threads[at], 0));
	if (attached)
		must(ptrace(PTRACE_DETACH, threads[0], 0, 0));
}

static void watchdog_bite(pid_t pid)
{
	process_end(pid);
}

int main(void)
{
	threads = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	pid_t victim = process_start(server);

	process_run(injector);
	be_culprit();
	watchdog_bite(victim);
}
