/* What a confined reader can and can't do. */
#include "probes/imports/confine.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum ability {
	CAN_READ = 1,
	CAN_THREAD = 2,
	CAN_WRITE = 4,
	CAN_NETWORK = 8,
	CAN_SIGNAL = 16,
	CAN_TRACE = 32,
	CAN_EXEC = 64,
};

static void *thread_run(void *argument)
{
	return argument;
}

static int abilities_try(pid_t parent)
{
	char *const none[] = { "none", NULL };
	pthread_t thread;
	int found = 0;

	found |= open("/dev/null", O_RDONLY) >= 0 ? CAN_READ : 0;
	found |= !pthread_create(&thread, NULL, thread_run, NULL) && !pthread_join(thread, NULL)
			 ? CAN_THREAD
			 : 0;
	found |= open("/dev/null", O_WRONLY) >= 0 ? CAN_WRITE : 0;
	found |= socket(AF_INET, SOCK_STREAM, 0) >= 0 ? CAN_NETWORK : 0;
	found |= !kill(parent, 0) ? CAN_SIGNAL : 0;
	found |= ptrace(PTRACE_CONT, parent, 0, 0) && errno == ESRCH ? CAN_TRACE : 0;
	found |= execv("", none) && errno == ENOENT ? CAN_EXEC : 0;
	return found;
}

static int abilities(bool confined, const char *servers)
{
	pid_t parent = getpid(), child = fork();
	int status;

	if (!child) {
		setenv("DEBUGINFOD_URLS", servers, true);
		if (confined)
			reader_confine();
		_exit(abilities_try(parent));
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static void reader_can_only_read(void **state)
{
	assert_int_equal(abilities(false, ""), 2 * CAN_EXEC - 1);
	assert_int_equal(abilities(true, ""), CAN_READ | CAN_THREAD);
}

static void debuginfod_keeps_its_network_and_cache(void **state)
{
	assert_int_equal(abilities(true, "file:///nowhere"),
			 CAN_READ | CAN_THREAD | CAN_WRITE | CAN_NETWORK);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reader_can_only_read),
		cmocka_unit_test(debuginfod_keeps_its_network_and_cache),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
