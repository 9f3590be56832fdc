/*
 * Runs code of the shape named by its argument, once; with "spin" for a third of a second; with
 * "spin forever" until it is killed.
 * It first raises a harmless signal, which tells a tracer where to begin.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

static volatile long sink;
static long rounds = 3;

static inline __attribute__((always_inline)) void inlined_sum(long i)
{
	sink = sink * sink + i; /* the inlined line: several instructions, so samples land in it */
}

static SEPARATE void hidden_leaf(void)
{
	for (long i = 0; i < rounds; i++)
		inlined_sum(i); /* the calling line */
}

SEPARATE void touch(char *bytes)
{
	__asm__ volatile("" : : "r"(bytes) : "memory");
	hidden_leaf();
	sink++;
}

/* Both aligned and of variable size: its caller is found by DWARF expressions. */
static SEPARATE void realigned(void)
{
	_Alignas(128) char aligned[128];

	touch(aligned);
	touch(alloca(sink % 64 + 1));
	sink++;
}

static SEPARATE void through_vdso(void)
{
	struct timespec now;

	for (long i = 0; i < rounds / 20 + 1; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
	sink++;
}

static SEPARATE void through_plt(void)
{
	sink += getppid();
}

static SEPARATE void on_signal(int signo)
{
	hidden_leaf();
	raise(SIGWINCH);
	sink++;
}

static SEPARATE void signalled(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };

	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	sink++;
}

static SEPARATE void on_alternate_stack(void)
{
	static char stack[65536];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	signalled();
	sink++;
}

/* A trampoline without rules, as musl has. */
void bare_trampoline(void);
__asm__(".text; nop; bare_trampoline: mov $15, %eax; syscall; .fill 32, 1, 0x90");

static SEPARATE void through_bare_trampoline(void)
{
	enum {
		RESTORER = 0x04000000
	};
	long action[] = { (long)on_signal, RESTORER, (long)bare_trampoline, 0 };

	syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, sizeof(long));
	raise(SIGUSR1);
	sink++;
}

static SEPARATE void bad_call(void)
{
	void (*volatile nowhere)(void) = (void (*)(void))0x1234;

	nowhere();
	sink++;
}

static void *thread_main(void *unused)
{
	hidden_leaf();
	return NULL;
}

static SEPARATE void threaded(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, thread_main, NULL);
	pthread_join(thread, NULL);
	sink++;
}

/* Generated code that keeps a frame pointer, calls its argument, and is listed in a perf map. */
static SEPARATE void generated(void)
{
	static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
	static char *page;
	char path[64];

	if (!page) {
		page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		memcpy(page, code, sizeof(code));
		snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

		FILE *map = fopen(path, "wx");

		if (map) {
			fprintf(map, "%lx 8 replaced\n%lx 8 JS:*compiled a.js:1\n", (long)page,
				(long)page);
			fclose(map);
			fprintf(stderr, "%s\n", path);
		}
	}
	((void (*)(void (*)(void)))page)(hidden_leaf);
	sink++;
}

static SEPARATE void recurse(int depth)
{
	char frame[1024];

	if (depth)
		recurse(depth - 1);
	else
		touch(frame);
	__asm__ volatile("" : : "r"(frame) : "memory");
}

/* More stack than a sampler copies. */
static SEPARATE void deep(void)
{
	recurse(80);
	sink++;
}

static void *spin_for_ever(void *unused)
{
	while (rounds)
		hidden_leaf();
	return NULL;
}

static SEPARATE void without_first_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, spin_for_ever, NULL);
	pthread_exit(NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		{ "leaf", hidden_leaf },
		{ "realigned", realigned },
		{ "vdso", through_vdso },
		{ "plt", through_plt },
		{ "signal", signalled },
		{ "altstack", on_alternate_stack },
		{ "bad-call", bad_call },
		{ "thread", threaded },
		{ "jit", generated },
		{ "deep", deep },
		{ "orphan", without_first_thread },
		{ "bare", through_bare_trampoline },
	};
	size_t shape = 0;

	while (argc > 1 && strcmp(shapes[shape].name, argv[1]) != 0)
		if (++shape == sizeof(shapes) / sizeof(*shapes))
			return 2;
	if (argc > 2)
		rounds = 1000000;
	raise(SIGWINCH);
	do
		shapes[shape].run();
	while (argc > 3 || (argc > 2 && clock() < CLOCKS_PER_SEC / 3));
	_exit(0);
}
