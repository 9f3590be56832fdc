/* A seeded stream of arbitrary events about a few processes. */
#pragma once

#include "core/event.h"

#define PIDS 4

struct stream {
	GRand *random;
	uint64_t id;
	const struct identity *identities[PIDS];
	struct stack *stacks[2];
};

static inline int pick(struct stream *stream, int count)
{
	return g_rand_int_range(stream->random, 0, count);
}

#define ONE_OF(stream, ...) \
	((int[]){ __VA_ARGS__ })[pick(stream, sizeof((int[]){ __VA_ARGS__ }) / sizeof(int))]

static inline void fill_traffic(struct stream *stream, struct event *event, int signo)
{
	enum action action = ONE_OF(stream, ACTION_DEFAULT, ACTION_HANDLER, ACTION_IGNORE);

	if (event->type == EVENT_DELIVERY) {
		event->delivery =
			(struct delivery_event){ signo, 0, action, pick(stream, 3),
						 .flags = pick(stream, 6) ? 0 : SA_RESETHAND };
		return;
	}
	event->via = pick(stream, 2) ? ONE_OF(stream, VIA_KILL, VIA_ITIMER, VIA_FAULT)
				     : pick(stream, VIA_SIGACTION);
	event->signal.signo = signo;
	event->signal.action = action;
	event->signal.scope = ONE_OF(stream, SCOPE_PROCESS, SCOPE_THREAD);
	event->signal.result = ONE_OF(stream, RESULT_QUEUED, RESULT_QUEUED, RESULT_SENT,
				      RESULT_IGNORED, RESULT_MERGED, RESULT_OVERFLOW);
	event->signal.sender = pick(stream, 5) ? stream->identities[pick(stream, PIDS)] : NULL;
	event->signal.object = pick(stream, 2) ? "pipe:[1]" : NULL;
}

static inline void fill_source(struct stream *stream, struct event *event, int signo)
{
	if (event->type == EVENT_TIMER) {
		event->timer =
			(struct timer_event){ ONE_OF(stream, TIMER_PROF, TIMER_POSIX),
					      pick(stream, 2), signo, .armed = pick(stream, 3) };
		if (event->timer.kind == TIMER_POSIX && !event->snapshot)
			event->via = ONE_OF(stream, VIA_TIMER_CREATE, VIA_TIMER_SETTIME,
					    VIA_TIMER_SETTIME, VIA_TIMER_DELETE);
		event->timer.armed &= event->via != VIA_TIMER_CREATE;
		return;
	}

	uint32_t changed = 1 << pick(stream, 3), known = changed | pick(stream, 8);

	event->descriptor = (struct descriptor_event){
		.fd = pick(stream, 2),
		.changed = changed,
		.known = known,
		.async = known & DESCRIPTOR_ASYNC && pick(stream, 4),
		.owner = known & DESCRIPTOR_OWNER ? pick(stream, PIDS + 1) : 0,
		.signo = known & DESCRIPTOR_SIGNO ? signo : 0,
	};
}

static inline struct event stream_next(struct stream *stream)
{
	enum event_type type =
		ONE_OF(stream, EVENT_PROCESS, EVENT_FORK, EVENT_EXEC, EVENT_EXIT, EVENT_THREAD,
		       EVENT_SIGNAL, EVENT_SIGNAL, EVENT_SIGNAL, EVENT_DELIVERY, EVENT_DELIVERY,
		       EVENT_SIGACTION, EVENT_SIGACTION, EVENT_ALTSTACK, EVENT_TIMER, EVENT_TIMER,
		       EVENT_DESCRIPTOR, EVENT_DESCRIPTOR, EVENT_LIMIT, EVENT_CREDENTIALS,
		       EVENT_SECCOMP, EVENT_REGION);
	pid_t pid = 1 + pick(stream, PIDS);
	int signo = ONE_OF(stream, SIGSEGV, SIGPROF, SIGTERM, SIGIO, 38);

	if ((type == EVENT_EXIT || type == EVENT_FORK) && pick(stream, 4))
		type = EVENT_SIGNAL;

	struct event event =
		event_blank(type, FROM_BPF, ++stream->id, pid, pid + 10 * pick(stream, 2));

	event.id = stream->id;
	event.snapshot = !pick(stream, 4);
	event.stack = stream->stacks[pick(stream, 2)];
	if (type == EVENT_PROCESS)
		event.process = (struct process_event){ stream->identities[0], pick(stream, 2) };
	else if (type == EVENT_FORK)
		event.fork = (struct fork_event){ 1 + pick(stream, PIDS),
						  .handlers_cleared = !pick(stream, 4) };
	else if (type == EVENT_EXEC)
		event.exec = (struct exec_event){ stream->identities[pick(stream, PIDS)],
						  .ignored = pick(stream, 2) * SIGNAL_BIT(signo) };
	else if (type == EVENT_EXIT)
		event.exit = pick(stream, 3) ? (struct exit_event){ -1, signo }
					     : (struct exit_event){ pick(stream, 3) - 1 };
	else if (type == EVENT_THREAD)
		event.thread.state = ONE_OF(stream, THREAD_ASLEEP, THREAD_ENDED);
	else if (type == EVENT_SIGNAL || type == EVENT_DELIVERY)
		fill_traffic(stream, &event, signo);
	else if (type == EVENT_SIGACTION)
		event.sigaction = (struct sigaction_event){
			signo, ONE_OF(stream, ACTION_DEFAULT, ACTION_HANDLER, ACTION_IGNORE),
			pick(stream, 3)
		};
	else if (type == EVENT_ALTSTACK)
		event.altstack.size = pick(stream, 3);
	else if (type == EVENT_TIMER || type == EVENT_DESCRIPTOR)
		fill_source(stream, &event, signo);
	else if (type == EVENT_LIMIT)
		event.limit = (struct limit_event){ pick(stream, 2), pick(stream, 2), 1 };
	else if (type == EVENT_CREDENTIALS)
		event.credentials.uid = pick(stream, 2);
	return event;
}

static inline struct stream stream_new(int seed)
{
	struct stream stream = { g_rand_new_with_seed(seed) };
	const char *const names[PIDS] = { "a", "b", "c", "d" };

	for (int i = 0; i < PIDS; i++)
		stream.identities[i] = identity_new(&(struct identity){ 1 + i, .comm = names[i] });
	stream.stacks[1] = stack_new(1, STACK_COMPLETE);
	stream.stacks[1]->frames[0] =
		frame_intern(module_intern("/c", NULL), 0, FUNCTION_SIGNAL_FRAME);
	return stream;
}

static inline void stream_free(struct stream *stream)
{
	for (int i = 0; i < PIDS; i++)
		identity_unref(stream->identities[i]);
	stack_unref(stream->stacks[1]);
	g_rand_free(stream->random);
}
