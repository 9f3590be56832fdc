/* Parks two threads, then dies, or waits to be killed, in the way that its argument names. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

static volatile int sink;
static volatile pid_t parked;
static int *volatile nowhere = (int *)16;

static SEPARATE void *park(void *unused)
{
	parked = gettid();
	while (!sink)
		pause();
	return NULL;
}

static void start_parked_thread(void)
{
	char path[64], call[16] = "";
	pthread_t thread;

	parked = 0;
	pthread_create(&thread, NULL, park, NULL);
	while (strncmp(call, "34 ", 3) != 0) { /* pause */
		sched_yield();
		snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", parked);

		int fd = open(path, O_RDONLY);

		if (fd >= 0 && (read(fd, call, sizeof(call)) < 0 || close(fd)))
			exit(1);
	}
}

SEPARATE void write_to(int *place)
{
	*place = 1; /* NOLINT(*FixedAddressDereference): meant to crash */
	sink++;
}

static SEPARATE void report_crash(int signo, siginfo_t *info, void *context)
{
	abort();
}

SEPARATE int overflow(int depth)
{
	volatile char frame[256] = { (char)depth };

	return sink ? 0 : overflow(depth + 1) + frame[0];
}

int main(int argc, char **argv)
{
	start_parked_thread();
	start_parked_thread();
	if (!strcmp(argv[1], "handled"))
		sigaction(
			SIGSEGV,
			&(struct sigaction){ .sa_sigaction = report_crash, .sa_flags = SA_SIGINFO },
			NULL);
	if (!strcmp(argv[1], "fault") || !strcmp(argv[1], "handled"))
		write_to(nowhere);
	if (!strcmp(argv[1], "read-only"))
		write_to(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open(argv[0], O_RDONLY), 0));
	if (!strcmp(argv[1], "abort"))
		abort();
	if (!strcmp(argv[1], "overflow"))
		overflow(0);
	puts("waiting");
	fflush(stdout);
	park(NULL);
	return 0;
}
