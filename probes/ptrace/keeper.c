/* Starts the keeper, and carries requests to it. */
#include "probes/ptrace/keeper.h"

#include "probes/helper.h"
#include "probes/ptrace/loop.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define DISMISSAL_MS 1000

[[noreturn]] static void keeper_main(struct channel *channel, enum depth depth, pid_t recorder,
				     int socket)
{
	socket = helper_detach(KEEPER_NAME, socket);
	/* This hides its executable from pidof, and its memory from the tracees. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(SIGCHLD, SIG_DFL);
	channel_begin_sending(channel, socket);

	struct tracer *tracer = tracer_new(channel, recorder);

	tracer->full = depth == DEPTH_FULL;
	loop_run(tracer, socket);
	_exit(EXIT_SUCCESS);
}

bool keeper_start(struct keeper *keeper, struct channel *channel, enum depth depth, GError **error)
{
	int ends[2] = { -1, -1 };
	pid_t recorder = getpid();

	keeper->pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ?: fork();
	if (keeper->pid == 0)
		keeper_main(channel, depth, recorder, ends[1]);
	keeper->socket = ends[0];
	descriptor_close(&ends[1]);
	return keeper->pid > 0 || fail_errno(error, "can't start the tracing process");
}

/* Passes over the channel's single bytes. False at the end of the file. */
static bool reply_receive(const struct keeper *keeper, struct reply *reply)
{
	ssize_t size;

	while ((size = TEMP_FAILURE_RETRY(recv(keeper->socket, reply, sizeof(*reply), 0))) == 1)
		;
	return size == sizeof(*reply);
}

static void ask(const struct keeper *keeper, const struct request *request, size_t count,
		struct reply *reply)
{
	size_t size = offsetof(struct request, pids) + count * sizeof(pid_t);

	if (send(keeper->socket, request, size, MSG_NOSIGNAL) < 0 || !reply_receive(keeper, reply))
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

	while ((count = recv(keeper->socket, rings, sizeof(rings), MSG_DONTWAIT)) > 0)
		;
	return count < 0 && errno == EAGAIN;
}

void keeper_dismiss(struct keeper *keeper)
{
	struct pollfd hangup = { keeper->socket, POLLRDHUP };
	struct reply farewell;

	/* One that stays says so. Otherwise the targets are free once it can be reaped. */
	if (keeper->pid > 0 && shutdown(keeper->socket, SHUT_WR) == 0 &&
	    poll(&hangup, 1, DISMISSAL_MS) > 0 && !reply_receive(keeper, &farewell))
		waitpid(keeper->pid, NULL, 0);
	descriptor_close(&keeper->socket);
}
