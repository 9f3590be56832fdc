/*
 * `supervise SECONDS FOLDER DIRECTORY CMD...` runs CMD in DIRECTORY, in a session of its own and
 * with a time limit. It leaves the output and the status in FOLDER, and no descendant alive.
 */
#include "reproducers/support/contract.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a watcher gets to finish its file, and its helpers to undo what they did. */
#define GRACE_SECONDS 1.0

static pid_t command;
static int command_status;
static sigset_t awaited;

[[noreturn]] static void command_enter(int folder, const char *directory, char **arguments)
{
	int output = openat(folder, FILE_OUTPUT, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	struct rlimit cores;

	if (output < 0)
		_exit(127);
	setsid();
	sigprocmask(SIG_UNBLOCK, &awaited, NULL);
	/* A limit of one byte also stops a dump that would be piped to a crash reporter. */
	getrlimit(RLIMIT_CORE, &cores);
	cores.rlim_cur = !!cores.rlim_max;
	setrlimit(RLIMIT_CORE, &cores);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	if (!chdir(directory))
		execvp(arguments[0], arguments);
	dprintf(STDOUT_FILENO, NOTE_BROKEN "can't run %s: %m\n", arguments[0]);
	_exit(127);
}

/* Reaps until the command has ended or, with `all`, every child. False if time ran out first. */
static bool children_await(bool all, double seconds)
{
	struct timeval limit = { (time_t)seconds, (long)(seconds * 1e6) % 1000000 + 1 };
	int status, signo = SIGCHLD;

	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = limit }, NULL);
	while (signo == SIGCHLD) {
		pid_t pid = waitpid(-1, &status, WNOHANG | __WALL);

		if (pid == command)
			command_status = status;
		if (pid < 0 || (pid == command && !all))
			return true;
		if (!pid)
			sigwait(&awaited, &signo);
	}
	return false;
}

static pid_t parent_of(pid_t pid)
{
	char path[64], line[512] = "";

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);

	int fd = open(path, O_RDONLY);
	const char *after_name = read(fd, line, sizeof(line) - 1) > 0 ? strrchr(line, ')') : NULL;

	close(fd);
	return after_name ? (pid_t)strtol(after_name + strlen(") S "), NULL, 10) : 0;
}

/* Only we can reap our children, so none of these pids can have been reused. */
static void children_signal(int signo)
{
	DIR *processes = opendir("/proc");

	if (!processes)
		err(1, "can't read /proc");
	for (struct dirent *entry; (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && parent_of(pid) == getpid()) {
			kill(pid, signo);
			kill(pid, SIGCONT);
		}
	}
	closedir(processes);
}

/* Each round's orphans become our children, and are the next round's. */
static void descendants_end(bool ended)
{
	if (ended && children_await(true, GRACE_SECONDS / 4))
		return;
	children_signal(SIGTERM);
	for (int round = 0; round < 100 && !children_await(true, round ? 0.1 : GRACE_SECONDS);
	     round++)
		children_signal(SIGKILL);
}

int main(int argc, char **argv)
{
	char cgroup[PATH_MAX] = "";

	if (argc < 5)
		errx(2, "usage: supervise SECONDS FOLDER DIRECTORY CMD...");

	int folder = open(argv[2], O_PATH | O_DIRECTORY | O_CLOEXEC);

	sigemptyset(&awaited);
	for (const int *signo = (int[]){ SIGCHLD, SIGALRM, SIGTERM, 0 }; *signo; signo++)
		sigaddset(&awaited, *signo);
	sigprocmask(SIG_BLOCK, &awaited, NULL);
	if (folder < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) || (command = fork()) < 0)
		err(1, "can't start in %s", argv[2]);
	if (!command)
		command_enter(folder, argv[3], argv + 4);

	bool ended = children_await(false, strtod(argv[1], NULL));

	descendants_end(ended);
	if (readlinkat(folder, FILE_CGROUP, cgroup, sizeof(cgroup) - 1) > 0)
		rmdir(cgroup);

	int report = openat(folder, FILE_STATUS, O_WRONLY | O_CREAT, 0600);

	return dprintf(report, ended ? "%d" : STATUS_TIMEOUT, command_status) < 0;
}
