/*
 * From the keeper to the recorder: a ring in shared memory, which the keeper never waits for. As
 * it fills, stacks are dropped first, then routine signals, and lifecycle events last.
 */
#pragma once

#include "core/event.h"
#include "core/stacks/registers.h"

#define REMEDY_BPF "run as root, with --backend bpf"

/* A thread's registers and stack, not yet unwound. */
struct capture {
	pid_t pid;
	bool compat;
	struct registers registers;
	struct {
		uint64_t address;
		size_t size;
	} copies[2];
	uint8_t bytes[]; /* the copies, one after the other */
};

struct channel;

/* Made before the keeper is forked. Then one process only sends, and the other only receives. */
struct channel *channel_new(GError **error);
void channel_free(struct channel *channel);

/* The keeper's side. `bell` is a socket that gets a byte when the recorder should not wait. */
void channel_begin_sending(struct channel *channel, int bell);

/* Nobody listens any more: closes the socket, and all that follows is discarded. */
void channel_end_sending(struct channel *channel);

bool channel_is_heard(const struct channel *channel);

/* Whether there is room for a stack. If not, it counts as lost. */
bool channel_wants_stack(struct channel *channel, bool vital);

/* `capture` may be NULL. */
void channel_send_event(struct channel *channel, const struct event *event,
			const struct capture *capture);

/* The executable lines of /proc/PID/maps. False if they were dropped. */
bool channel_send_maps(struct channel *channel, pid_t pid, const char *maps);

struct channel_reader {
	void *context;
	/* Losses come as events too. */
	void (*event)(void *context, const struct event *event, const struct capture *capture);
	void (*maps)(void *context, pid_t pid, const char *maps);
};

/* Hands over what had been sent when it was called. */
void channel_receive(struct channel *channel, const struct channel_reader *reader);
