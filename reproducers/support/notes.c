/* A reproducer's reports to the runner. */
#include "reproducers/support/scenario.h"

#include <stdarg.h>

static const char *argument = "";

/* glibc passes a constructor the same arguments as main. */
__attribute__((constructor)) static void argument_keep(int argc, char **argv)
{
	if (argc > 1)
		argument = argv[1];
}

bool variant(const char *name)
{
	return !strcmp(argument, name);
}

/* As the watcher numbers us: in a pid namespace of our own, /proc is still the outer one. */
static pid_t outer_pid(void)
{
	char text[16] = "";

	must(readlink("/proc/self", text, sizeof(text) - 1));
	return (pid_t)strtol(text, NULL, 10);
}

static void watcher_await(int runner, pid_t pid)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	/* Yama lets only ancestors attach, unless told otherwise. */
	must(getsockopt(runner, SOL_SOCKET, SO_PEERCRED, &peer, &size));
	prctl(PR_SET_PTRACER, peer.pid);
	must(write(runner, &pid, sizeof(pid)));
	byte_receive(runner);
}

void be_victim(void)
{
	const char *hold = getenv(ENVIRONMENT_HOLD);
	pid_t pid = outer_pid();

	dprintf(STDOUT_FILENO, NOTE_VICTIM "%d\n", pid);
	if (hold)
		watcher_await((int)strtol(hold, NULL, 10), pid);
}

void be_culprit(void)
{
	dprintf(STDOUT_FILENO, NOTE_CULPRIT "%d\n", outer_pid());
}

[[noreturn]] static void conclude(const char *note, const char *format, va_list arguments)
{
	char text[512];

	vsnprintf(text, sizeof(text), format, arguments);
	dprintf(STDOUT_FILENO, "%s%s\n", note, text);
	_exit(0);
}

void observed(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	conclude(NOTE_OBSERVED, format, arguments);
}

void skipped(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	conclude(NOTE_SKIPPED, format, arguments);
}

long result_check(long result, const char *call)
{
	if (result != -1)
		return result;
	dprintf(STDOUT_FILENO, NOTE_BROKEN "%s: %m\n", call);
	_exit(1);
}
