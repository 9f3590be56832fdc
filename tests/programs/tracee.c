/* Small things that are hard on a tracer, chosen by the first argument. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TIMEOUT_MS 200
#define COMPAT_KILL 37

static volatile sig_atomic_t caught;
static const char *argument;

static void on_signal(int signo)
{
	caught++;
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void ready(void)
{
	printf("ready %d\n", getpid());
}

static void input_await(void)
{
	while (getchar() != EOF)
		;
}

static sigset_t block(int signo)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signo);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return set;
}

/* Prints the seconds that each signal took. */
static int storm(void)
{
	int count = atoi(argument);
	pid_t self = getpid();

	signal(SIGUSR1, on_signal);

	double began = seconds();

	for (int i = 0; i < count; i++)
		tgkill(self, self, SIGUSR1);
	printf("%g\n", (seconds() - began) / count);
	return caught != count;
}

static int storm_on_cue(void)
{
	ready();
	getchar();
	storm();
	abort();
}

static int unrelated_calls(void)
{
	int count = atoi(argument);
	double began = seconds();

	for (int i = 0; i < count; i++)
		syscall(SYS_getppid);
	printf("%g\n", (seconds() - began) / count);
	return 0;
}

/* Each call must time out, no sooner than asked, while a child keeps sending SIGWINCH. */
static int timeouts(void)
{
	const struct timespec span = { 0, TIMEOUT_MS * 1000000 };
	const struct timeval socket_span = { 0, TIMEOUT_MS * 1000 };
	sigset_t set = block(SIGUSR2);
	struct epoll_event event;
	pid_t parent = getpid(), child;
	int pair[2];

	socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
	setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &socket_span, sizeof(socket_span));
	if (!(child = fork())) {
		while (getppid() == parent && kill(parent, SIGWINCH) == 0)
			usleep(10000);
		_exit(0);
	}
	for (int call = 0; call < 3; call++) {
		double began = seconds();
		long result = call == 0   ? epoll_wait(epoll_create1(0), &event, 1, TIMEOUT_MS)
			      : call == 1 ? sigtimedwait(&set, NULL, &span)
					  : read(pair[0], &event, 1);

		printf("%s %s\n", result < 0 ? strerrorname_np(errno) : "timeout",
		       seconds() - began < TIMEOUT_MS / 1e3 - 0.01 ? "early" : "on-time");
	}
	return kill(child, SIGKILL);
}

/* Says how each wait for its input ended. */
static int poll_input(void)
{
	struct epoll_event event = { EPOLLIN };
	int poller = epoll_create1(0);

	signal(SIGUSR1, on_signal);
	epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event);
	ready();
	while (epoll_wait(poller, &event, 1, -1) < 0)
		printf("%s\n", strerrorname_np(errno));
	puts("input");
	return 0;
}

/* Prints how many SIGTERM and SIGINT it has had: as each comes, and at the end of its input. */
static int count_signals(void)
{
	const struct sigaction action = { .sa_handler = on_signal };
	sigset_t none;
	fd_set input;

	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGINT, &action, NULL);
	block(SIGTERM);
	block(SIGINT);
	sigemptyset(&none);
	FD_ZERO(&input);
	FD_SET(STDIN_FILENO, &input);
	ready();
	while (pselect(1, &input, NULL, NULL, NULL, &none) < 0)
		printf("caught %d\n", caught);
	printf("total %d\n", caught);
	return 0;
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static void *replace(void *unused)
{
	execl("/bin/sh", "sh", "-c", "kill -USR2 $$", NULL);
	return NULL;
}

static int exec_in_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, idle, NULL);
	ready();
	input_await();
	pthread_create(&thread, NULL, replace, NULL);
	idle(NULL);
	return 1;
}

static void *leave(void *unused)
{
	return NULL;
}

static void *churn_again(void *unused)
{
	execl(program_invocation_name, program_invocation_name, "churn", NULL);
	abort();
}

/* Makes threads and children, and execs from a second thread, until its input ends. */
static int churn(void)
{
	pthread_t thread;

	if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0))
		return 0;
	for (int i = 0; i < 4; i++)
		pthread_create(&thread, NULL, i % 2 ? idle : leave, NULL);
	if (fork() == 0)
		_exit(0);
	wait(NULL);
	pthread_create(&thread, NULL, churn_again, NULL);
	for (;;)
		if (pthread_create(&thread, NULL, leave, NULL) == 0)
			pthread_join(thread, NULL);
}

static void *await_then_abort(void *unused)
{
	input_await();
	abort();
}

static int leader_leaves(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, await_then_abort, NULL);
	ready();
	pthread_exit(NULL);
}

static int read_signal(void)
{
	sigset_t set = block(SIGTERM);
	struct signalfd_siginfo record;

	ready();
	if (strcmp(argument, "sigwait") == 0)
		return sigwaitinfo(&set, &(siginfo_t){ 0 }) != SIGTERM;
	return read(signalfd(-1, &set, 0), &record, sizeof(record)) != sizeof(record);
}

static int compat_kill(void)
{
	long result = COMPAT_KILL;

	__asm__ volatile("int $0x80" : "+a"(result) : "b"(getpid()), "c"(SIGKILL) : "memory");
	return 1;
}

static int untraced_child(void)
{
	int status;

	if (syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0) == 0)
		_exit(signal(SIGUSR1, on_signal) == SIG_ERR);
	return wait(&status) < 0 || status;
}

/* A filter that leaves a call to a tracer makes it fail, where the program has none. */
static int own_filter(void)
{
	struct sock_filter program[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, program }) ||
	       syscall(SYS_getppid) != -1 || errno != ENOSYS;
}

static int undumpable(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	ready();
	input_await();
	return 0;
}

static int fault(void)
{
	return *(volatile int *)(long)atoi(argument);
}

int main(int count, char **words)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} modes[] = {
		{ "storm", storm },
		{ "storm-on-cue", storm_on_cue },
		{ "unrelated-calls", unrelated_calls },
		{ "timeouts", timeouts },
		{ "poll-input", poll_input },
		{ "count-signals", count_signals },
		{ "exec-in-thread", exec_in_thread },
		{ "churn", churn },
		{ "leader-leaves", leader_leaves },
		{ "read-signal", read_signal },
		{ "compat-kill", compat_kill },
		{ "untraced-child", untraced_child },
		{ "own-filter", own_filter },
		{ "undumpable", undumpable },
		{ "fault", fault },
	};

	setlinebuf(stdout);
	argument = count > 2 ? words[2] : "0";
	for (size_t i = 0; count > 1 && i < sizeof(modes) / sizeof(modes[0]); i++)
		if (strcmp(words[1], modes[i].name) == 0)
			return modes[i].run();
	return 2;
}
