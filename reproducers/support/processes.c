/* Processes and threads that start with a handshake. */
#include "reproducers/support/scenario.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

static int ready_fd = -1;

pid_t process_start(void (*body)(void))
{
	int handshake[2];

	must(pipe2(handshake, O_CLOEXEC));

	pid_t pid = must(fork());

	if (!pid) {
		close(handshake[0]);
		close(ready_fd);
		ready_fd = handshake[1];
		body();
		_exit(0);
	}
	close(handshake[1]);
	byte_receive(handshake[0]);
	close(handshake[0]);
	return pid;
}

void ready(void)
{
	close(ready_fd);
	ready_fd = -1;
}

int process_wait(pid_t pid)
{
	int status = 0;

	must(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)));
	return status;
}

int process_run(void (*body)(void))
{
	return process_wait(process_start(body));
}

void process_end(pid_t pid)
{
	must(kill(pid, SIGKILL));
	process_wait(pid);
}

bool process_settle(pid_t pid)
{
	char path[64], state = 'R';

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	while (state != 'S' && state != 'Z') {
		char line[512] = "";
		int fd = must(open(path, O_RDONLY));

		must(read(fd, line, sizeof(line) - 1));
		close(fd);
		state = strrchr(line, ')')[2];
		dwell(1);
	}
	return state == 'S';
}

const char *fate(int status)
{
	static char text[64];

	if (!status)
		return "survived";
	if (WIFEXITED(status))
		snprintf(text, sizeof(text), "exit %d", WEXITSTATUS(status));
	else if (WTERMSIG(status) == SIGIO)
		return "killed by SIGIO";
	else
		snprintf(text, sizeof(text), "killed by SIG%s",
			 sigabbrev_np(WTERMSIG(status)) ?: "RT");
	return text;
}

void idle_victim(void)
{
	be_victim();
	ready();
	wait_forever();
}

struct thread_launch {
	void (*body)(void);
	pid_t tid;
	sem_t running;
};

static void *thread_enter(void *context)
{
	struct thread_launch *launch = context;
	void (*body)(void) = launch->body;

	launch->tid = gettid();
	sem_post(&launch->running);
	body();
	return NULL;
}

static pid_t thread_make(void (*body)(void), pthread_t *thread)
{
	struct thread_launch launch = { body };

	sem_init(&launch.running, 0, 0);
	errno = pthread_create(thread, NULL, thread_enter, &launch);
	must(errno ? -1 : 0);
	must(TEMP_FAILURE_RETRY(sem_wait(&launch.running)));
	return launch.tid;
}

pid_t thread_start(void (*body)(void))
{
	pthread_t thread;

	return thread_make(body, &thread);
}

void thread_run(void (*body)(void))
{
	pthread_t thread;

	thread_make(body, &thread);
	pthread_join(thread, NULL);
}

const char *path_beside(const char *name)
{
	static char path[PATH_MAX + NAME_MAX];

	path[must(readlink("/proc/self/exe", path, PATH_MAX))] = '\0';
	snprintf(strrchr(path, '/') + 1, NAME_MAX, "%s", name);
	return path;
}

void exec_successor(const char *action, int fd)
{
	char number[16];

	snprintf(number, sizeof(number), "%d", fd);
	must(execl(path_beside("successor"), "successor", action, number, NULL));
	abort();
}

pid_t recorder_start(const char *program, pid_t target, const char *option)
{
	char path[PATH_MAX], number[16], line[512] = "";
	int console[2];

	snprintf(path, sizeof(path), "%s/%s", getenv(ENVIRONMENT_PROGRAMS) ?: "/usr/bin", program);
	snprintf(number, sizeof(number), "%d", target);
	must(pipe2(console, O_CLOEXEC));

	pid_t pid = must(fork());

	if (!pid) {
		dup2(console[1], STDERR_FILENO);
		must(execl(path, program, "--output", FILE_EVIDENCE, "--pid", number, option,
			   NULL));
	}
	close(console[1]);
	if (read(console[0], line, sizeof(line) - 1) <= 0 || access(FILE_EVIDENCE, F_OK))
		skipped("%.*s", (int)strcspn(line, "\n"), line);
	return pid;
}

void pid_namespace_enter(void)
{
	if (unshare(CLONE_NEWPID) && unshare(CLONE_NEWUSER | CLONE_NEWPID))
		skipped("needs root or user namespaces, for a pid namespace: %m");
}

void root_require(void)
{
	if (geteuid())
		skipped("needs root");
}

void (*sampler_load(const char *function, void **library))(int signo)
{
	*library = dlopen(path_beside("libsampler.so"), RTLD_NOW);
	must(*library ? 0 : -1);
	return dlsym(*library, function);
}
