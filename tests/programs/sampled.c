/* Ways of using the CPU, for the collector to sample. Times are milliseconds of CPU. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOBODY 65534
#define THREADS_MAX 1024
#define NAMED __attribute__((noinline))

static atomic_bool finished;
static pthread_barrier_t barrier;

static double cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static NAMED void spin(double ms)
{
	for (double until = cpu_ms() + ms; cpu_ms() < until;)
		for (volatile int turn = 0; turn < 20000; turn++)
			;
}

/* The comment keeps the compiler from making the call a jump, and from merging the functions. */
#define SPINNER(name)                         \
	static NAMED void name(double ms)     \
	{                                     \
		spin(ms);                     \
		__asm__ volatile("# " #name); \
	}

SPINNER(sixty)
SPINNER(thirty)
SPINNER(ten)
SPINNER(before)
SPINNER(after)
SPINNER(brief)

static void say(const char *word)
{
	puts(word);
	fflush(stdout);
}

/* Says "ready", and spins for as many milliseconds as each line of input asks. */
static void serve(void)
{
	char line[32];

	for (say("ready"); fgets(line, sizeof(line), stdin); say("done"))
		after(atof(line));
}

static void *spinner_run(void *ms)
{
	brief(*(double *)ms);
	return NULL;
}

static void *waiter_run(void *ms)
{
	pthread_barrier_wait(&barrier);
	prctl(PR_SET_NAME, "waiter");
	after(*(double *)ms);
	return NULL;
}

static void *churner_run(void *unused)
{
	for (double ms = 0.5; !finished; usleep(500)) {
		pthread_t thread;

		pthread_create(&thread, NULL, spinner_run, &ms);
		pthread_join(thread, NULL);
	}
	return NULL;
}

/* With `churn`, they wait for a line of input, while others come and go. */
static void threads_run(int count, double ms, int churn)
{
	static pthread_t threads[THREADS_MAX], churner;

	pthread_barrier_init(&barrier, NULL, count + 1);
	for (int at = 0; at < count; at++)
		pthread_create(&threads[at], NULL, waiter_run, &ms);
	if (churn) {
		pthread_create(&churner, NULL, churner_run, NULL);
		say("ready");
		getchar();
	}
	pthread_barrier_wait(&barrier);
	for (int at = 0; at < count; at++)
		pthread_join(threads[at], NULL);
	finished = 1;
	if (churn)
		pthread_join(churner, NULL);
}

/* Keeps four children running, each a fresh exec of this program. */
static void children_run(char *self, int count, char *ms)
{
	for (int at = 0; at < count; at++) {
		if (at >= 4)
			wait(NULL);
		if (!fork())
			_exit(execl(self, self, "brief", ms, NULL));
	}
	while (wait(NULL) > 0)
		;
}

static NAMED void pages_touch(size_t count)
{
	size_t size = count * 4096;
	volatile char *pages =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)pages, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += 4096)
		pages[at] = 1;
}

static void split_run(double ms)
{
	/* For a constant argument the compiler would make copies under other names. */
	volatile double unit = 1;

	for (int round = 0; round < ms / 10; round++) {
		sixty(6 * unit);
		thirty(3 * unit);
		ten(unit);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	int number = argc > 2 ? atoi(argv[2]) : 0;

	if (!strcmp(mode, "brief")) {
		brief(number);
	} else if (!strcmp(mode, "split")) {
		split_run(number);
	} else if (!strcmp(mode, "serve")) {
		before(number);
		serve();
	} else if (!strcmp(mode, "daemon") && !setgid(NOBODY) && !setuid(NOBODY)) {
		serve();
	} else if (argc == 4 && (!strcmp(mode, "threads") || !strcmp(mode, "churn"))) {
		threads_run(number, atof(argv[3]), !strcmp(mode, "churn"));
	} else if (argc == 4 && !strcmp(mode, "children")) {
		children_run(argv[0], number, argv[3]);
	} else if (!strcmp(mode, "faults")) {
		pages_touch(number);
	} else {
		return 2;
	}
	return 0;
}
