/*
 * Signals in bulk, for the tests and benchmarks.
 *   storm catch              prints its pid, and catches SIGUSR1 and SIGRTMIN until input ends
 *   storm send PID COUNT     sends that many, or until PID is gone, and prints how many it sent
 *   storm self COUNT         signals itself, and prints the seconds that each took
 *   storm calls COUNT        the same for a system call that has nothing to do with signals
 *   storm forks COUNT        the same for a fork and exec
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void on_signal(int signo)
{
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* A real-time signal that finds the queue full was generated all the same. */
static long send_all(pid_t pid, long count)
{
	long sent = 0;

	for (; sent < count; sent++) {
		long result = sent % 3 == 0   ? kill(pid, SIGUSR1)
			      : sent % 3 == 1 ? syscall(SYS_tgkill, pid, pid, SIGUSR1)
					      : sigqueue(pid, SIGRTMIN, (union sigval){ 0 });

		if (result && errno != EAGAIN)
			break;
	}
	return sent;
}

static void child_run(void)
{
	pid_t child = fork();

	if (!child)
		_exit(execl("/proc/self/exe", "storm", NULL));
	waitpid(child, NULL, 0);
}

static double loop_time(char mode, long count)
{
	pid_t self = getpid();
	double began = now();

	for (long i = 0; i < count; i++) {
		if (mode == 's')
			syscall(SYS_tgkill, self, self, SIGUSR1);
		else if (mode == 'c')
			syscall(SYS_getppid);
		else
			child_run();
	}
	return (now() - began) / count;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 0;
	signal(SIGUSR1, on_signal);
	signal(SIGRTMIN, on_signal);
	if (!strcmp(argv[1], "catch")) {
		printf("%d\n", getpid());
		fflush(stdout);
		while (getchar() != EOF)
			continue;
	} else if (argc == 4) {
		printf("%ld\n", send_all(atoi(argv[2]), atol(argv[3])));
	} else if (argc == 3) {
		printf("%.12f\n", loop_time(argv[1][0], atol(argv[2])));
	}
}
