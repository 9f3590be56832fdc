/* Process 1 of a guest: mounts the usual file systems, runs each job and reports to the host. */
#include "reproducers/guest/protocol.h"

#include <argz.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <net/if.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

static FILE *port;
static char buffer[MESSAGE_SIZE_MAX];

static void message_send(enum message_type type, const void *data, size_t size)
{
	struct message_header header = { type, size };

	fwrite(&header, sizeof(header), 1, port);
	fwrite(data, 1, size, port);
	if (fflush(port))
		err(1, "can't write to " GUEST_PORT);
}

/* Sends one read's worth, and returns whether there was any. */
static bool forward(int fd, enum message_type type)
{
	ssize_t size = read(fd, buffer, sizeof(buffer));

	if (size > 0)
		message_send(type, buffer, size);
	return size > 0;
}

static void port_open(void)
{
	int fd = open(GUEST_PORT, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	struct termios settings;

	if (fd < 0 || tcgetattr(fd, &settings))
		err(1, "can't open " GUEST_PORT " (needs CONFIG_SERIAL_8250 with two ports)");
	cfmakeraw(&settings);
	cfsetspeed(&settings, B115200);
	tcsetattr(fd, TCSANOW, &settings);
	port = fdopen(fd, "w");
}

/* A kernel that lacks one of these can still run the jobs that don't need it. */
static void system_prepare(void)
{
	static const char *const mounts[][2] = {
		{ "proc", "/proc" },      { "sysfs", "/sys" },     { "devtmpfs", "/dev" },
		{ "devpts", "/dev/pts" }, { "tmpfs", "/dev/shm" }, { "cgroup2", "/sys/fs/cgroup" },
	};
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int control = socket(AF_INET, SOCK_DGRAM, 0);

	for (size_t at = 0; at < sizeof(mounts) / sizeof(*mounts); at++) {
		mkdir(mounts[at][1], 0755);
		if (mount(mounts[at][0], mounts[at][1], mounts[at][0], 0, NULL))
			warn("can't mount %s", mounts[at][1]);
	}
	if (symlink("/proc/self/fd", "/dev/fd") || symlink("fd/0", "/dev/stdin") ||
	    symlink("fd/1", "/dev/stdout") || symlink("fd/2", "/dev/stderr"))
		warn("can't link /dev/fd");
	ioctl(control, SIOCSIFFLAGS, &loopback);
	close(control);

	FILE *controllers = fopen("/sys/fs/cgroup/cgroup.subtree_control", "w");

	if (controllers) {
		fputs("+memory", controllers);
		fclose(controllers);
	}
	setenv("PATH", "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:" GUEST_APPLETS, 1);
}

/* The host's files are dated 0, and so is each that was sent back already. */
static int file_return(const char *path, const struct stat *file, int kind, struct FTW *place)
{
	if (!S_ISREG(file->st_mode) || !file->st_mtime)
		return 0;

	const char *name = path + sizeof(GUEST_WORK);
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		return 0;
	message_send(MESSAGE_FILE_NAME, name, strlen(name));
	while (forward(fd, MESSAGE_FILE_DATA))
		continue;
	futimens(fd, (struct timespec[2]){ 0 });
	close(fd);
	return 0;
}

[[noreturn]] static void job_enter(int job, int output, int errors)
{
	struct stat file;
	sigset_t none;
	int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (null < 0)
		_exit(127);
	dup2(null, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(errors, STDERR_FILENO);
	setsid();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	fstat(job, &file);

	char *text = malloc(file.st_size);
	char **words = calloc(file.st_size + 1, sizeof(char *));

	if (read(job, text, file.st_size) != file.st_size)
		err(126, "can't read the job");
	argz_extract(text, file.st_size, words);
	if (chdir(words[0]))
		err(126, "can't enter %s", words[0]);
	execvp(words[1], words + 1);
	err(127, "can't run %s", words[1]);
}

/* Reaps orphans too. */
static bool job_ended(pid_t job, int *status)
{
	pid_t pid;

	while ((pid = waitpid(-1, status, WNOHANG)) > 0)
		if (pid == job)
			return true;
	return false;
}

static int job_run(int job)
{
	static const enum message_type types[] = { MESSAGE_OUTPUT, MESSAGE_ERRORS };
	int output[2], errors[2], status;
	sigset_t none;
	pid_t pid = pipe2(output, O_CLOEXEC) || pipe2(errors, O_CLOEXEC) ? -1 : fork();

	if (pid < 0)
		err(1, "can't start a job");
	if (!pid)
		job_enter(job, output[1], errors[1]);

	/* We hold the writing ends too, so these never hang up: the job ends with its process. */
	struct pollfd streams[] = { { output[0], POLLIN }, { errors[0], POLLIN } };

	sigemptyset(&none);
	for (bool ended = false; !ended;) {
		ended = job_ended(pid, &status);
		if (ppoll(streams, 2, ended ? &(struct timespec){ 0 } : NULL, &none) <= 0)
			continue;
		for (int at = 0; at < 2; at++)
			if (streams[at].revents)
				forward(streams[at].fd, types[at]);
	}
	for (int at = 0; at < 2; at++) {
		close(output[at]);
		close(errors[at]);
	}
	return status;
}

static void on_child(int signo)
{
}

int main(void)
{
	struct utsname system;
	sigset_t child;

	if (getpid() != 1 || access(GUEST_JOBS, F_OK))
		errx(2, "only `sigwatch reproduce --kernel` has a use for this program");
	system_prepare();
	port_open();
	signal(SIGCHLD, on_child);
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	uname(&system);
	message_send(MESSAGE_READY, system.release, strlen(system.release));
	for (int number = 0;; number++) {
		char text[32];

		snprintf(text, sizeof(text), GUEST_JOBS "/%d", number);

		int job = open(text, O_RDONLY | O_CLOEXEC);

		if (job < 0)
			break;

		int status = job_run(job);

		close(job);
		nftw(GUEST_WORK, file_return, 16, FTW_PHYS | FTW_MOUNT);
		message_send(MESSAGE_STATUS, text, snprintf(text, sizeof(text), "%d", status));
	}
	/* The host ends QEMU once it has read everything. */
	for (;;)
		pause();
}
