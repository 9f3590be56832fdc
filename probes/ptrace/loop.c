/* The keeper's main loop. */
#include "probes/ptrace/loop.h"

#include "probes/ptrace/permission.h"
#include "probes/ptrace/pids.h"
#include "probes/ptrace/restart.h"
#include "probes/ptrace/seize.h"
#include "probes/ptrace/stops.h"

#include <errno.h>
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* Under a flood of stops, how often everything else gets its turn. */
#define TURN_NS (2 * NS_PER_MS)

#define UNCLAIMED_CHECK_NS (50 * NS_PER_MS)
#define QUIET_CHECK_NS (500 * NS_PER_MS)

/* Waking a sleeping CPU costs more than serving a stop, so the next one is looked for a while. */
#define SPIN_NS (150 * NS_PER_US)
#define SPIN_PAUSE_MAX 64

/* A process that tracing woke this recently is likely to be woken again just as we leave. */
#define DISTURBED_NS (2 * NS_PER_S)
/* Nor is anything known of one that has been watched for less than this. */
#define UNFAMILIAR_NS (200 * NS_PER_MS)
#define RELEASE_NS (500 * NS_PER_MS)

struct loop {
	struct tracer *tracer;
	int requests; /* -1 once the recorder is done */
	int children; /* a signalfd */
	bool may_spin;
	unsigned int spin_pause; /* how many chances to pass up, after spinning in vain */
	unsigned int spins_passed;
	uint64_t quiet_check;
	uint64_t release_end; /* 0 unless leaving */
};

static void request_serve(struct loop *loop, const struct request *request, size_t count)
{
	g_autoptr(GError) error = NULL;
	struct reply reply = { 0 };

	if (request->launched) {
		reply.code = seize_launched(loop->tracer, request->pids[0]);
	} else if (!seize_running(loop->tracer, request->pids, count, &error)) {
		reply.code = error->code ?: EPERM;
		g_strlcpy(reply.message, error->message, sizeof(reply.message));
	}
	loop->tracer->strips_privilege = tracing_strips_privilege(loop->tracer->filtered);
	send(loop->requests, &reply, sizeof(reply), MSG_DONTWAIT | MSG_NOSIGNAL);
}

/*
 * Exiting lets threads go without waking them. But one that an ignored signal wakes in that moment
 * has nobody to restart its call, so where that is likely they are stopped and let go one by one.
 */
static void release_begin(struct loop *loop)
{
	struct tracer *tracer = loop->tracer;
	g_autoptr(GList) processes = tracer_processes(tracer);

	for (GList *link = processes; link; link = link->next) {
		struct process *process = link->data;
		bool at_risk = tracer->now < process->disturbed_time + DISTURBED_NS ||
			       tracer->now < process->watched_time + UNFAMILIAR_NS;

		process->releasing = at_risk && ptrace(PTRACE_INTERRUPT, process->pid, 0, 0) == 0;
	}
	loop->release_end = tracer->now + RELEASE_NS;
}

static bool release_is_over(const struct loop *loop)
{
	g_autoptr(GList) processes = tracer_processes(loop->tracer);

	for (GList *link = processes; link; link = link->next)
		if (((struct process *)link->data)->releasing)
			return loop->tracer->now >= loop->release_end;
	return true;
}

static void recorder_leave(struct loop *loop)
{
	struct tracer *tracer = loop->tracer;

	stops_sweep(tracer);
	if (!tracer->filtered)
		release_begin(loop);
	else if (g_hash_table_size(tracer->processes) || g_hash_table_size(tracer->unclaimed))
		send(loop->requests, &(struct reply){ 0 }, sizeof(struct reply),
		     MSG_DONTWAIT | MSG_NOSIGNAL);
	else
		loop->release_end = tracer->now;
	loop->requests = -1;
	channel_end_sending(tracer->channel);
}

static void requests_read(struct loop *loop)
{
	static struct request request;
	ssize_t size = recv(loop->requests, &request, sizeof(request), MSG_DONTWAIT);

	loop->tracer->now = clock_now();
	if (size > 0)
		request_serve(loop, &request,
			      (size - offsetof(struct request, pids)) / sizeof(pid_t));
	else if (size == 0 || errno != EAGAIN)
		recorder_leave(loop);
}

/* Does what is due by the clock, and returns when more will be. */
static uint64_t timers_run(struct loop *loop)
{
	struct tracer *tracer = loop->tracer;
	uint64_t now = tracer->now = clock_now();
	uint64_t next = MIN(restart_expire(tracer), loop->release_end ?: UINT64_MAX);

	if (stops_release_unclaimed(tracer))
		next = MIN(next, now + UNCLAIMED_CHECK_NS);
	if (!channel_is_heard(tracer->channel))
		return next;
	if (now >= loop->quiet_check) {
		quiet_processes_note(tracer);
		loop->quiet_check = now + QUIET_CHECK_NS;
	}
	return MIN(next, loop->quiet_check);
}

static void wait_until(struct loop *loop, uint64_t time)
{
	struct pollfd watched[] = { { loop->children, POLLIN }, { loop->requests, POLLIN } };
	uint64_t wait = time - MIN(time, loop->tracer->now);
	struct timespec timeout = { wait / NS_PER_S, wait % NS_PER_S };
	struct signalfd_siginfo child;

	ppoll(watched, G_N_ELEMENTS(watched), time == UINT64_MAX ? NULL : &timeout, NULL);
	if (watched[0].revents && read(loop->children, &child, sizeof(child)) < 0)
		return;
	if (loop->requests >= 0 && watched[1].revents)
		requests_read(loop);
}

static enum stop_outcome spin(struct loop *loop)
{
	enum stop_outcome outcome = STOP_NONE;

	if (!loop->may_spin || loop->spins_passed++ < loop->spin_pause)
		return outcome;
	for (uint64_t end = clock_now() + SPIN_NS; outcome == STOP_NONE && clock_now() < end;)
		outcome = stop_serve_next(loop->tracer);
	loop->spins_passed = 0;
	loop->spin_pause =
		outcome == STOP_SERVED ? 0 : MIN(2 * loop->spin_pause + 1, SPIN_PAUSE_MAX);
	return outcome;
}

/* Serves stops until there are none, or it is something else's turn. */
static enum stop_outcome stops_serve(struct loop *loop)
{
	struct tracer *tracer = loop->tracer;
	uint64_t end = clock_now() + TURN_NS;
	enum stop_outcome outcome = stop_serve_next(tracer);
	bool crowded = false;

	while (outcome == STOP_SERVED && tracer->now < end) {
		outcome = stop_serve_next(tracer);
		crowded = outcome == STOP_SERVED;
		if (outcome == STOP_NONE)
			outcome = spin(loop);
	}
	if (crowded)
		stops_sweep(tracer);
	return outcome;
}

void loop_run(struct tracer *tracer, int requests)
{
	struct loop loop = { .tracer = tracer,
			     .requests = requests,
			     .may_spin = g_get_num_processors() > 1 };
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	loop.children = signalfd(-1, &child, SFD_NONBLOCK);
	while (loop.children >= 0) {
		enum stop_outcome outcome = stops_serve(&loop);
		uint64_t next = timers_run(&loop);

		if (loop.requests < 0 &&
		    (outcome == STOP_NO_TRACEES || (loop.release_end && release_is_over(&loop))))
			return;
		wait_until(&loop, outcome == STOP_SERVED ? 0 : next);
	}
}
