/* Handlers, masks, signal sources, and ways to pass time until a signal comes. */
#include "reproducers/support/scenario.h"

#include <sys/auxv.h>

volatile sig_atomic_t signals_counted;

void wait_forever(void)
{
	for (;;)
		pause();
}

void spin_forever(void)
{
	for (;;)
		spin(1000);
}

static uint64_t cpu_microseconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000000ULL + used.tv_nsec / 1000;
}

void spin(unsigned milliseconds)
{
	uint64_t end = cpu_microseconds() + milliseconds * 1000ULL;

	while (cpu_microseconds() < end)
		for (volatile int turn = 0; turn < 100000; turn++)
			continue;
}

void dwell(unsigned milliseconds)
{
	struct timespec left = { milliseconds / 1000, milliseconds % 1000 * 1000000L };

	TEMP_FAILURE_RETRY(nanosleep(&left, &left));
}

void handle(int signo, void (*handler)(int), int flags)
{
	must(sigaction(signo, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags },
		       NULL));
}

static void mask_change(int how, int signo)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signo);
	must(sigprocmask(how, &set, NULL));
}

void block(int signo)
{
	mask_change(SIG_BLOCK, signo);
}

void unblock(int signo)
{
	mask_change(SIG_UNBLOCK, signo);
}

bool is_pending(int signo)
{
	sigset_t set;

	must(sigpending(&set));
	return sigismember(&set, signo);
}

void count_signal(int signo)
{
	signals_counted++;
}

void itimer_start(int which, unsigned microseconds)
{
	struct timeval interval = { microseconds / 1000000, microseconds % 1000000 };

	must(setitimer(which, &(struct itimerval){ interval, interval }, NULL));
}

timer_t posix_timer_start(clockid_t clock, int signo, unsigned microseconds)
{
	struct sigevent notice = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = signo };
	struct timespec interval = { microseconds / 1000000, microseconds % 1000000 * 1000L };
	timer_t timer;

	must(timer_create(clock, &notice, &timer));
	must(timer_settime(timer, 0, &(struct itimerspec){ interval, interval }, NULL));
	return timer;
}

void descriptor_arm(int fd, int signo)
{
	if (signo)
		must(fcntl(fd, F_SETSIG, signo));
	must(fcntl(fd, F_SETOWN, getpid()));
	must(fcntl(fd, F_SETFL, O_ASYNC));
}

void byte_send(int fd)
{
	must(write(fd, "", 1));
}

void byte_receive(int fd)
{
	char byte;

	must(TEMP_FAILURE_RETRY(read(fd, &byte, 1)));
}

int altstack_set(size_t size)
{
	const size_t guard = 16 * PAGE;
	char *memory = mmap(NULL, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(mprotect(memory + guard, size, PROT_READ | PROT_WRITE));
	return sigaltstack(&(stack_t){ .ss_sp = memory + guard, .ss_size = size }, NULL);
}

void signal_frame_require_over(size_t size)
{
	if (getauxval(AT_MINSIGSTKSZ) <= size)
		skipped("needs a CPU whose signal frame is over %zu bytes, as with AVX-512", size);
}
