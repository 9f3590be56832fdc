/* Cuts a helper's ties to the recorder, so that what ends one does not end the other. */
#include "probes/helper.h"

#include "core/base.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#define KEPT_DESCRIPTOR 3

/* Otherwise `pkill -f sigwatch` would match. */
static void command_line_replace(const char *name)
{
	auto_close int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
	char buffer[4096];
	size_t size = 0;

	for (ssize_t part; (part = read(fd, buffer, sizeof(buffer))) > 0;)
		size += part;
	if (size) {
		memset(program_invocation_name, 0, size);
		g_strlcpy(program_invocation_name, name, size);
	}
}

int helper_begin(const char *name, int kept)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, name);
	command_line_replace(name);
	dup2(kept, KEPT_DESCRIPTOR);
	closefrom(KEPT_DESCRIPTOR + 1);

	int null = open("/dev/null", O_RDWR);

	for (int fd = 0; fd < KEPT_DESCRIPTOR; fd++)
		dup2(null, fd);
	closefrom(KEPT_DESCRIPTOR + 1);
	(void)!chdir("/");
	return KEPT_DESCRIPTOR;
}

int helper_detach(const char *name, int kept)
{
	setsid();
	return helper_begin(name, kept);
}
