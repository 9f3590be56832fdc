/*
 * Each parser has its own limits, but what is kept of a million events is up to the model, the
 * reports and libdw. So the process's memory is measured as it runs. A resource limit won't do:
 * it counts address space, and some libraries go on with less when an allocation fails.
 */
#include "probes/imports/overrun.h"

#include "core/command.h"
#include "core/stacks/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define MEMORY_FREE (1ULL << 30)
#define MEMORY_PER_INPUT_BYTE 512
#define PERIOD_NS (20 * NS_PER_MS)

/* SIGPROF and its timer are left to whoever profiles a reader. */
#define TICK SIGRTMAX

#define PAGE 4096

static atomic_size_t input_bytes;
static int usage = -1;
static const char *program;

[[noreturn]] static void quit(const char *reason)
{
	struct iovec line[] = { { (char *)program, strlen(program) },
				{ ": ", 2 },
				{ (char *)reason, strlen(reason) } };
	[[maybe_unused]] ssize_t written = writev(STDERR_FILENO, line, G_N_ELEMENTS(line));

	_exit(EXIT_UNUSABLE_INPUT);
}

/* statm begins with all pages, the resident ones, and those of them that are files'. */
static size_t memory_used(void)
{
	char text[128];
	size_t pages[3] = {}, field = 0;
	ssize_t size = pread(usage, text, sizeof(text), 0);

	for (ssize_t at = 0; at < size && field < G_N_ELEMENTS(pages); at++) {
		if (text[at] == ' ')
			field++;
		else
			pages[field] = 10 * pages[field] + text[at] - '0';
	}
	return (pages[1] - pages[2]) * PAGE;
}

static void on_tick(int signo)
{
	int saved = errno;

	if (input_bytes &&
	    memory_used() > MEMORY_FREE + MEMORY_PER_INPUT_BYTE * input_bytes + elf_files_memory())
		quit("the input expands past the limit on memory: 1 GiB plus 512 times its size\n");
	errno = saved;
}

/* Inputs are mapped, and logrotate's copytruncate empties a log in place. */
static void on_bus_error(int signo)
{
	quit("an input was truncated, or its disk failed, while it was being read; read a copy\n");
}

void overrun_watch(void)
{
	struct timespec period = { .tv_nsec = PERIOD_NS };
	struct sigevent tick = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = TICK };
	timer_t timer;
	sigset_t ticks;

	program = g_get_prgname() ?: "";
	usage = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	sigaction(SIGBUS, &(struct sigaction){ .sa_handler = on_bus_error }, NULL);
	sigaction(TICK, &(struct sigaction){ .sa_handler = on_tick, .sa_flags = SA_RESTART }, NULL);
	sigemptyset(&ticks);
	sigaddset(&ticks, TICK);
	pthread_sigmask(SIG_UNBLOCK, &ticks, NULL);
	if (!timer_create(CLOCK_PROCESS_CPUTIME_ID, &tick, &timer))
		timer_settime(timer, 0, &(struct itimerspec){ period, period }, NULL);
}

void overrun_allow(size_t input_size)
{
	input_bytes += input_size;
}
