/*
 * Gives one pid to one process after another. It needs a pid namespace of its own.
 *   pid_reuse children COUNT     in turn, they catch SIGTERM and exit with 3, or die of SIGTERM
 *   pid_reuse young WHO          the new "child" or its "parent" takes a blocked SIGTERM from the
 * other pid_reuse wait WAY           prints a pid that takes no SIGTERM until input ends, or
 * SIGCONT pid_reuse replace WAY CMD... runs CMD, which runs `wait`. A sender signals that (or, if
 * WAY is "launcher", CMD) and is replaced before the signal is taken: if WAY is "child", by the
 * receiver's child
 */
#include <linux/sched.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define REUSED 5000

/* Longer than a launcher takes to look at its signals, unless it is stopped. */
#define LAUNCHER_STOP_US 600000

/* Longer than two of the tracer's looks for waiting signals. */
#define TWO_LOOKS_US 1700000

static pid_t reusing_fork(const char *name)
{
	pid_t pid = REUSED;
	struct clone_args wish = { .exit_signal = SIGCHLD,
				   .set_tid = (uintptr_t)&pid,
				   .set_tid_size = 1 };

	prctl(PR_SET_NAME, name);
	pid = syscall(SYS_clone3, &wish, sizeof(wish));
	if (pid < 0)
		abort();
	if (pid)
		prctl(PR_SET_NAME, "pid_reuse");
	return pid;
}

static void on_term(int signo)
{
	_exit(3);
}

static int children(int count)
{
	for (int i = 0; i < count; i++) {
		if (!reusing_fork("child")) {
			if (i % 2 == 0)
				signal(SIGTERM, on_term);
			_exit(kill(getpid(), SIGTERM));
		}
		wait(NULL);
	}
	return 0;
}

static sigset_t term_block(void)
{
	sigset_t term;

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	return term;
}

static int young(bool to_child)
{
	int life[2];
	sigset_t none;

	term_block();
	sigemptyset(&none);
	if (pipe(life))
		abort();

	pid_t child = fork();

	if (to_child == !child)
		return sigsuspend(&none);
	close(life[1]);
	return kill(to_child ? child : getppid(), SIGTERM) || read(life[0], &(char){ 0 }, 1);
}

static int term_await(const char *way)
{
	struct signalfd_siginfo record;
	sigset_t term = term_block(), none;

	sigemptyset(&none);
	dprintf(STDOUT_FILENO, "%d\n", gettid());
	getchar();
	if (strcmp(way, "child") == 0 && !reusing_fork("impostor"))
		_exit(pause());
	if (strcmp(way, "sigwait") == 0)
		return sigwaitinfo(&term, &(siginfo_t){ 0 }) < 0;
	if (strcmp(way, "signalfd") == 0)
		return read(signalfd(-1, &term, 0), &record, sizeof(record)) < 0;
	if (strcmp(way, "ppoll") == 0)
		return ppoll(NULL, 0, NULL, &none);
	sigprocmask(SIG_UNBLOCK, &term, NULL);
	return pause();
}

static void *thread_await(void *way)
{
	exit(term_await(way));
}

static int second_thread_await(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, thread_await, "unblock") || pause();
}

/* Only a parent can tell a job-control stop from a tracer's. */
static int stopped_child_await(void)
{
	pid_t child = fork();

	if (!child)
		_exit(raise(SIGSTOP) || pause());
	waitpid(child, NULL, WUNTRACED);
	dprintf(STDOUT_FILENO, "%d\n", child);
	return wait(NULL) < 0;
}

static int replace(const char *way, char **command)
{
	bool launcher = strcmp(way, "launcher") == 0, thread = strcmp(way, "thread") == 0;
	bool child = strcmp(way, "child") == 0;
	int input[2], output[2], status;
	char line[32] = "";

	if (pipe(input) || pipe(output))
		abort();

	pid_t recorder = fork();

	if (!recorder) {
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		closefrom(STDERR_FILENO + 1);
		_exit(execv(command[0], command));
	}
	close(output[1]);
	if (read(output[0], line, sizeof(line) - 1) <= 0)
		abort();

	pid_t receiver = launcher ? recorder : atoi(line);

	if (launcher && kill(recorder, SIGSTOP) == 0)
		waitpid(recorder, NULL, WUNTRACED);
	if (!reusing_fork("sender"))
		_exit(syscall(thread ? SYS_tkill : SYS_kill, receiver, SIGTERM));
	waitpid(REUSED, NULL, 0);
	if (!child && !reusing_fork("impostor")) {
		close(input[1]);
		_exit(pause());
	}
	usleep(launcher ? LAUNCHER_STOP_US : thread ? TWO_LOOKS_US : 0);
	kill(receiver, SIGCONT);
	close(input[1]);
	return waitpid(recorder, &status, 0) < 0;
}

int main(int count, char **words)
{
	if (count > 3)
		return replace(words[2], words + 3);
	if (count < 3)
		return 2;
	if (strcmp(words[1], "children") == 0)
		return children(atoi(words[2]));
	if (strcmp(words[1], "young") == 0)
		return young(strcmp(words[2], "child") == 0);
	if (strcmp(words[2], "thread") == 0)
		return second_thread_await();
	return strcmp(words[2], "stopped") == 0 ? stopped_child_await() : term_await(words[2]);
}
