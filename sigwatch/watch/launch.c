/* Forks the command, holds it until the probes are ready, and gives it back its inheritance. */
#include "sigwatch/watch/launch.h"

#include "core/command.h"
#include "probes/proc/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct launch_failure {
	bool in_exec;
	int code;
};

void inheritance_take(struct inheritance *inheritance)
{
	g_autoptr(GArray) descriptors = proc_descriptors(getpid());
	sigset_t all;

	syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &inheritance->blocked, sizeof(uint64_t));
	for (int signo = 1; signo <= SIGNAL_MAX; signo++)
		syscall(SYS_rt_sigaction, signo, NULL, &inheritance->actions[signo],
			sizeof(uint64_t));
	getrlimit(RLIMIT_NOFILE, &inheritance->descriptor_limit);
	getrlimit(RLIMIT_MEMLOCK, &inheritance->locked_limit);
	inheritance->descriptors = g_array_new(false, false, sizeof(int));
	for (size_t i = 0; i < descriptors->len; i++)
		if (!fcntl(g_array_index(descriptors, int, i), F_GETFD))
			g_array_append_val(inheritance->descriptors,
					   g_array_index(descriptors, int, i));
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	/* With SIGCHLD ignored, the kernel would reap the command and its status with it. */
	signal(SIGCHLD, SIG_DFL);
}

static void inheritance_restore(const struct inheritance *inheritance)
{
	setrlimit(RLIMIT_NOFILE, &inheritance->descriptor_limit);
	setrlimit(RLIMIT_MEMLOCK, &inheritance->locked_limit);
	for (int signo = 1; signo <= SIGNAL_MAX; signo++)
		syscall(SYS_rt_sigaction, signo, &inheritance->actions[signo], NULL,
			sizeof(uint64_t));
}

void inheritance_drop(const struct inheritance *inheritance)
{
	auto_close int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (size_t i = 0; i < inheritance->descriptors->len; i++) {
		int fd = g_array_index(inheritance->descriptors, int, i);

		if (fd > STDERR_FILENO)
			close(fd);
		else if (fd != STDERR_FILENO && nothing >= 0)
			dup2(nothing, fd);
	}
}

static bool cannot_run(const char *name, int code, GError **error)
{
	const char *remedy = code == ENOENT   ? "check its name, PATH and its #! line"
			     : code == EACCES ? "it must be a file with execute permission"
					      : "check that it runs on its own";

	return fail(error, code, "can't run %s: %s; %s", name, g_strerror(code), remedy);
}

char *launch_resolve(const char *name, GError **error)
{
	char *path = g_find_program_in_path(name);

	if (!path)
		cannot_run(name,
			   strchr(name, '/') && (!access(name, F_OK) || errno == EACCES) ? EACCES
											 : ENOENT,
			   error);
	return path;
}

[[noreturn]] static void child_run(int channel, char **command,
				   const struct inheritance *inheritance,
				   int (*enter)(void *context), void *context)
{
	struct launch_failure failure = { 0 };
	char word;

	/* If the recorder is killed meanwhile, the command runs all the same, unwatched. */
	if (read(channel, &word, sizeof(word)) == sizeof(word))
		failure.code = enter(context);
	if (!failure.code) {
		syscall(SYS_rt_sigprocmask, SIG_SETMASK, &inheritance->blocked, NULL,
			sizeof(uint64_t));
		execvp(command[0], command);
		failure = (struct launch_failure){ true, errno };
	}
	send(channel, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(EXIT_CANNOT_RUN);
}

bool launch_fork(struct launch *launch, char **command, const struct inheritance *inheritance,
		 int (*enter)(void *context), void *context, GError **error)
{
	int ends[2];
	char word = 0;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail_errno(error, "can't start %s", command[0]);
	launch->pid = fork();
	if (!launch->pid) {
		close(ends[0]);
		inheritance_restore(inheritance);
		send(ends[1], &word, sizeof(word), MSG_NOSIGNAL);
		child_run(ends[1], command, inheritance, enter, context);
	}
	descriptor_close(&ends[1]);
	launch->channel = ends[0];
	/* Until the child has restored itself, the probes would take our steps for the command's.
	 */
	if (launch->pid > 0 && read(launch->channel, &word, sizeof(word)) == sizeof(word))
		return true;
	launch->pid = MAX(launch->pid, 0);
	return fail_errno(error, "can't start %s", command[0]);
}

bool launch_release(struct launch *launch, const char *name, int *status, GError **error)
{
	auto_close int channel = g_steal_fd(&launch->channel);
	struct launch_failure failure;

	send(channel, "", 1, MSG_NOSIGNAL);
	if (read(channel, &failure, sizeof(failure)) != sizeof(failure))
		return true;
	if (!failure.in_exec)
		return fail(error, failure.code,
			    "can't prepare %s for watching: %s; try --depth light", name,
			    g_strerror(failure.code));
	*status = failure.code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	return cannot_run(name, failure.code, error);
}

void launch_cancel(struct launch *launch)
{
	if (!launch->pid)
		return;
	kill(launch->pid, SIGKILL);
	waitpid(launch->pid, NULL, 0);
	descriptor_close(&launch->channel);
	launch->pid = 0;
}
