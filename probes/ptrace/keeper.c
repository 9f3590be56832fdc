/* Starts the keeper, sets it apart from the recorder, and carries requests to it. */
#include "probes/ptrace/keeper.h"

#include "probes/ptrace/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUESTS_FD 3
#define BELL_FD 4
#define DISMISSAL_MS 1000

/* In /proc/PID/stat, counted from the state, which follows the name. */
#define STAT_ARGUMENTS_START 45

/* So that ending the recorder by its name or its arguments leaves the keeper alone. */
static void name_change(void)
{
	g_autofree char *stat = proc_read(getpid(), "stat", NULL);
	g_auto(GStrv) fields = stat ? g_strsplit(strrchr(stat, ')') + 2, " ", -1) : NULL;

	prctl(PR_SET_NAME, KEEPER_NAME);
	if (fields && g_strv_length(fields) > STAT_ARGUMENTS_START + 1) {
		char *start = (char *)g_ascii_strtoull(fields[STAT_ARGUMENTS_START], NULL, 10);
		char *end = (char *)g_ascii_strtoull(fields[STAT_ARGUMENTS_START + 1], NULL, 10);

		memset(start, 0, end - start);
		g_strlcpy(start, KEEPER_NAME, end - start);
	}
	/* This hides its executable from pidof, and itself from the tracees. */
	prctl(PR_SET_DUMPABLE, 0);
}

static void descriptors_replace(int requests, int bell)
{
	int high_requests = fcntl(requests, F_DUPFD, BELL_FD + 1);
	int high_bell = fcntl(bell, F_DUPFD, BELL_FD + 1);
	int null = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (dup2(null, fd) < 0)
			close(fd);
	dup2(high_requests, REQUESTS_FD);
	dup2(high_bell, BELL_FD);
	closefrom(BELL_FD + 1);
}

static G_NORETURN void keeper_main(struct channel *channel, enum depth depth, pid_t recorder,
				   int requests, int bell)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	signal(SIGCHLD, SIG_DFL);
	setsid();
	descriptors_replace(requests, bell);
	name_change();
	if (chdir("/") < 0)
		_exit(EXIT_FAILURE);
	channel_begin_sending(channel, BELL_FD);

	struct tracer *tracer = tracer_new(channel, recorder);

	tracer->full = depth == DEPTH_FULL;
	loop_run(tracer, REQUESTS_FD);
	_exit(EXIT_SUCCESS);
}

bool keeper_start(struct keeper *keeper, struct channel *channel, enum depth depth, GError **error)
{
	int requests[2] = { -1, -1 }, bell[2] = { -1, -1 };
	pid_t recorder = getpid();

	keeper->pid = -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, requests) == 0 &&
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, bell) == 0)
		keeper->pid = fork();
	if (keeper->pid == 0)
		keeper_main(channel, depth, recorder, requests[1], bell[1]);
	keeper->requests = requests[0];
	keeper->bell = bell[0];
	descriptor_close(&requests[1]);
	descriptor_close(&bell[1]);
	return keeper->pid > 0 || fail_errno(error, "can't start the tracing process");
}

static void ask(const struct keeper *keeper, const struct request *request, size_t count,
		struct reply *reply)
{
	size_t size = offsetof(struct request, pids) + count * sizeof(pid_t);

	if (send(keeper->requests, request, size, MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(recv(keeper->requests, reply, sizeof(*reply), 0)) != sizeof(*reply))
		*reply =
			(struct reply){ ESRCH, "the tracing process (" KEEPER_NAME ") was killed" };
}

bool keeper_attach(const struct keeper *keeper, const struct targets *targets, GError **error)
{
	struct request request = { .launched = false };
	struct reply reply;

	if (targets->count > REQUEST_PIDS_MAX)
		return fail(error, E2BIG, "ptrace attaches to at most %d named processes; %s",
			    REQUEST_PIDS_MAX, REMEDY_BPF);
	memcpy(request.pids, targets->pids, targets->count * sizeof(pid_t));
	ask(keeper, &request, targets->count, &reply);
	return !reply.code || fail(error, reply.code, "%s", reply.message);
}

int keeper_enter(const struct keeper *keeper)
{
	struct request request = { .launched = true, .pids = { getpid() } };
	struct reply reply;

	/* Yama lets only ancestors trace unasked. Without Yama this fails, and need not work. */
	prctl(PR_SET_PTRACER, keeper->pid);
	ask(keeper, &request, 1, &reply);
	return reply.code;
}

bool keeper_is_sending(const struct keeper *keeper)
{
	char rings[64];
	ssize_t count;

	while ((count = recv(keeper->bell, rings, sizeof(rings), MSG_DONTWAIT)) > 0)
		;
	return count < 0 && errno == EAGAIN;
}

void keeper_dismiss(struct keeper *keeper)
{
	struct pollfd hangup = { keeper->bell, POLLRDHUP };
	struct reply farewell = { 0 };

	if (keeper->pid > 0) {
		shutdown(keeper->requests, SHUT_WR);

		bool done = poll(&hangup, 1, DISMISSAL_MS) > 0;

		/* One that stays has said so. Else the targets are free once it can be reaped. */
		if (done && recv(keeper->requests, &farewell, sizeof(farewell), MSG_DONTWAIT) <= 0)
			waitpid(keeper->pid, NULL, 0);
	}
	descriptor_close(&keeper->requests);
	descriptor_close(&keeper->bell);
}
