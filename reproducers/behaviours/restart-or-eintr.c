/* Which calls fail with EINTR after an SA_RESTART handler, or after a stop and a continue? */
#include "reproducers/support/scenario.h"

#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>

static const char *const calls[] = { "read",  "poll",       "epoll_wait",  "nanosleep",
				     "futex", "timed-recv", "sigtimedwait" };
static const char *call;
static int ends[2], handled[2];

static void on_signal(int signo)
{
	byte_send(handled[1]);
}

static bool is_call(const char *name)
{
	return !strcmp(call, name);
}

/* Nothing ever completes these, so any return is an interruption. */
static void sleeper(void)
{
	struct timespec hour = { 3600 };
	int poller = must(epoll_create1(0)), word = 0;
	sigset_t none;

	sigemptyset(&none);
	handle(SIGUSR1, on_signal, SA_RESTART);
	must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	if (is_call("timed-recv"))
		must(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 3600 },
				sizeof(struct timeval)));
	ready();
	if (is_call("poll"))
		poll(NULL, 0, -1);
	else if (is_call("epoll_wait"))
		epoll_wait(poller, &(struct epoll_event){ 0 }, 1, -1);
	else if (is_call("nanosleep"))
		nanosleep(&hour, NULL);
	else if (is_call("futex"))
		syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL);
	else if (is_call("sigtimedwait"))
		sigtimedwait(&none, NULL, &hour);
	else
		recv(ends[0], &word, 1, 0);
}

static bool call_fails(void)
{
	pid_t pid = process_start(sleeper);

	process_settle(pid);
	if (variant("stop")) {
		must(kill(pid, SIGSTOP));
		must(waitpid(pid, NULL, WUNTRACED));
		must(kill(pid, SIGCONT));
	} else {
		must(kill(pid, SIGUSR1));
		byte_receive(handled[0]);
	}

	bool failed = !process_settle(pid);

	process_end(pid);
	return failed;
}

int main(void)
{
	char failing[128] = "", *end = failing;

	must(pipe(handled));
	for (size_t at = 0; at < sizeof(calls) / sizeof(*calls); at++) {
		call = calls[at];
		if (call_fails())
			end = stpcpy(stpcpy(end, " "), call);
	}
	observed("EINTR:%s", *failing ? failing : " none");
}
