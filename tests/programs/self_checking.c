/*
 * Checks its own signals, sigaction results and epoll_wait, round after round, until its standard
 * input ends. Prints "ready PID" first, and last "ok ROUNDS" or what went wrong.
 *
 * With the argument "threads", the main thread only waits, and another does the rest. With "paced",
 * rounds come ten a second, and each also has a thread that computes and a child that calls exec.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define QUEUED 3
#define CHECK(condition) ((condition) ? (void)0 : broken(#condition))

static volatile sig_atomic_t raised, received;
static atomic_int rounds, waits;
static atomic_bool finished;
static bool paced;
static int poller;

static void broken(const char *what)
{
	dprintf(STDOUT_FILENO, "broken: %s (%s)\n", what, strerror(errno));
	_exit(EXIT_FAILURE);
}

static long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void on_raised(int signo)
{
	raised++;
}

static void on_queued(int signo, siginfo_t *info, void *context)
{
	CHECK(info->si_value.sival_int == received++);
}

static void handlers_check(void)
{
	struct sigaction wanted = { .sa_handler = on_raised }, found;

	raised = 0;
	CHECK(sigaction(SIGUSR1, &wanted, NULL) == 0);
	CHECK(raise(SIGUSR1) == 0 && raised == 1);
	wanted.sa_handler = SIG_IGN;
	CHECK(sigaction(SIGUSR1, &wanted, &found) == 0 && found.sa_handler == on_raised);
}

/* It sends signals that must all arrive in order, and two that must have no effect at all. */
static pid_t child_start(void)
{
	pid_t parent = getpid(), child = fork();

	CHECK(child >= 0);
	if (child)
		return child;
	/* All of a user's processes share one allowance of queued signals. */
	for (int i = 0; i < QUEUED; i++)
		for (; sigqueue(parent, SIGRTMIN, (union sigval){ i }) < 0; usleep(1000))
			CHECK(errno == EAGAIN);
	CHECK(kill(parent, SIGWINCH) == 0);
	if (paced)
		CHECK(execl("/bin/true", "true", NULL) == 0);
	_exit(EXIT_SUCCESS);
}

static void child_check(pid_t child, const sigset_t *queued)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child && status == 0);
	received = 0;
	pthread_sigmask(SIG_UNBLOCK, queued, NULL);
	pthread_sigmask(SIG_BLOCK, queued, NULL);
	CHECK(received == QUEUED);
	rounds++;
}

static void wait_check(int timeout)
{
	struct epoll_event event;
	long began = milliseconds();
	int ready = epoll_wait(poller, &event, 1, timeout);

	CHECK(ready == 1 || (ready == 0 && milliseconds() - began >= timeout));
	finished = ready;
	waits++;
}

static void *work(void *queued)
{
	/* The first wake-up, with no other thread awake to take the signal. */
	for (int sent = 0, first = waits; (sent < 8 || waits < first + 2) && !finished;
	     sent++, usleep(5000))
		CHECK(tgkill(getpid(), getpid(), SIGWINCH) == 0);
	while (!finished) {
		pid_t child = child_start();

		for (int i = 0; i < 5; i++)
			handlers_check();
		child_check(child, queued);
	}
	return NULL;
}

static void *compute(void *unused)
{
	for (long end = milliseconds() + 2; milliseconds() < end;)
		continue;
	return NULL;
}

int main(int count, char **words)
{
	const struct sigaction action = { .sa_sigaction = on_queued, .sa_flags = SA_SIGINFO };
	sigset_t queued;
	pthread_t worker;

	poller = epoll_create1(0);
	CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &(struct epoll_event){ EPOLLIN }) ==
	      0);
	sigemptyset(&queued);
	sigaddset(&queued, SIGRTMIN);
	sigprocmask(SIG_BLOCK, &queued, NULL);
	CHECK(sigaction(SIGRTMIN, &action, NULL) == 0);
	dprintf(STDOUT_FILENO, "ready %d\n", getpid());
	paced = count > 1 && strcmp(words[1], "paced") == 0;
	if (count > 1 && !paced) {
		CHECK(pthread_create(&worker, NULL, work, &queued) == 0);
		while (!finished)
			wait_check(20);
		pthread_join(worker, NULL);
	}
	while (!finished) {
		handlers_check();
		if (paced)
			CHECK(pthread_create(&worker, NULL, compute, NULL) == 0 &&
			      pthread_join(worker, NULL) == 0);

		pid_t child = child_start();

		wait_check(paced ? 100 : 3);
		child_check(child, &queued);
	}
	dprintf(STDOUT_FILENO, "ok %d\n", rounds);
	return 0;
}
