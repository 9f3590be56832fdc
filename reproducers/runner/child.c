/* Starts, waits for and ends the runner's children. */
#include "reproducers/runner/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static const int ending_signals[] = { SIGINT, SIGTERM, SIGHUP };
static volatile sig_atomic_t interruption;

static void signals_reset(void)
{
	/* The raw call, since glibc refuses to touch the two signals that it reserves. */
	const uint64_t by_default[4] = { 0 };
	sigset_t none;

	for (int signo = 1; signo < NSIG; signo++)
		syscall(SYS_rt_sigaction, signo, by_default, NULL, sizeof(uint64_t));
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static void child_enter(const struct child_options *options, pid_t parent)
{
	const int streams[] = { options->input, options->output, options->errors };
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	setsid();
	signals_reset();
	prctl(PR_SET_PDEATHSIG, options->death_signo ?: SIGKILL);
	if (null < 0 || getppid() != parent)
		_exit(1);
	for (int fd = 0; fd < 3; fd++)
		dup2(streams[fd] ?: null, fd);
	for (const int *fd = options->kept; fd && *fd; fd++)
		fcntl(*fd, F_SETFD, 0);
}

pid_t child_start(const char *const *arguments, const struct child_options *options, GError **error)
{
	pid_t parent = getpid();
	int failure[2];
	pid_t pid = pipe2(failure, O_CLOEXEC) ? -1 : fork();

	if (pid < 0) {
		fail_errno(error, "can't start %s", arguments[0]);
		return -1;
	}
	if (!pid) {
		child_enter(options, parent);
		execvp(arguments[0], (char **)arguments);
		_exit(write(failure[1], &errno, sizeof(int)) < 0);
	}
	close(failure[1]);

	auto_close int report = failure[0];
	int code;

	if (read(report, &code, sizeof(code)) <= 0)
		return pid;
	child_wait(pid);
	fail(error, code, "can't run %s: %s", arguments[0], g_strerror(code));
	return -1;
}

int child_wait(pid_t pid)
{
	int status = 0;

	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return status;
}

void child_end(pid_t *pid)
{
	if (*pid > 0) {
		kill(*pid, SIGKILL);
		child_wait(*pid);
	}
	*pid = 0;
}

int memory_file_new(void)
{
	int fd = memfd_create("sigwatch", MFD_CLOEXEC);

	if (fd < 0)
		g_error("can't make a file in memory: %s", g_strerror(errno));
	return fd;
}

char *memory_file_text(int fd)
{
	struct stat file = { 0 };

	fstat(fd, &file);

	char *text = g_malloc(file.st_size + 1);
	ssize_t size = pread(fd, text, file.st_size, 0);

	text[MAX(size, 0)] = '\0';
	return text;
}

char *child_output(const char *const *arguments, GError **error)
{
	auto_close int output = memory_file_new();
	auto_close int errors = memory_file_new();
	struct child_options options = { .output = output, .errors = errors };
	pid_t pid = child_start(arguments, &options, error);

	if (pid < 0)
		return NULL;

	int status = child_wait(pid);

	if (!status)
		return memory_file_text(output);

	g_autofree char *words = g_strstrip(memory_file_text(errors));

	fail(error, 0, "%s failed with wait status %#x: %s", arguments[0], status, words);
	return NULL;
}

static void interruption_note(int signo)
{
	if (signo != SIGCHLD)
		interruption = signo;
}

/* What nohup or a shell's & has made ignored stays so. */
static void ending_signals_handle(sighandler_t handler)
{
	struct sigaction before;

	for (size_t at = 0; at < G_N_ELEMENTS(ending_signals); at++)
		if (!sigaction(ending_signals[at], NULL, &before) && before.sa_handler != SIG_IGN)
			signal(ending_signals[at], handler);
}

void interruption_arm(void)
{
	sigset_t none;

	ending_signals_handle(interruption_note);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

int interruption_signal(void)
{
	return interruption;
}

bool interruptible_poll(struct pollfd *fds, size_t count, uint64_t deadline)
{
	sigset_t all, before;
	int ready = 0;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	for (uint64_t now; ready <= 0 && !interruption && (now = clock_now()) < deadline;) {
		struct timespec left = { (deadline - now) / NS_PER_S, (deadline - now) % NS_PER_S };

		ready = ppoll(fds, count, &left, &before);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return ready > 0;
}

bool interruptible_wait(pid_t pid)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	signal(SIGCHLD, interruption_note);
	while (!interruption && !waitpid(pid, NULL, WNOHANG))
		sigsuspend(&before);

	bool reaped = !interruption;

	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return reaped;
}

void interruption_disarm(void)
{
	ending_signals_handle(SIG_DFL);
	if (interruption)
		raise(interruption);
}
