/* What the files of the watch share. */
#pragma once

#include "sigwatch/watch/backends.h"
#include "sigwatch/watch/launch.h"
#include "sigwatch/watch/merge.h"
#include "sigwatch/watch/recorder.h"
#include "sigwatch/watch/relay.h"
#include "sigwatch/watch/stuck.h"
#include "sigwatch/watch/targets.h"

struct watch {
	const struct watch_options *options;
	const struct watch_hooks *hooks;
	pid_t self;
	struct inheritance inheritance;
	struct target_set set;
	struct probes probes;
	struct merge *merge;
	struct recorder *recorder; /* NULL once the recording has ended */
	struct stuck_watch *stuck;
	struct launch launch;
	struct relay *relay;
	char *program;
	int signals;
	bool command_ended;
	int wait_status;
	const char *end_reason;
	GError *problem;
};

/* evidence.c. Sinks with the watch as their context: before the merge, and after it. */
void probe_event_take(void *context, const struct event *event);
void event_accept(void *context, const struct event *event);

void evidence_drain(struct watch *watch);
void start_emit(struct watch *watch);
void command_exec_emit(struct watch *watch, const struct identity *before, uint64_t time);

/* Emits the exit of a command that has ended, unless a probe has. */
void command_exit_ensure(struct watch *watch, void (*emit)(void *, const struct event *));

/* loop.c */
bool signals_open(struct watch *watch, GError **error);

/* Returns once `end_reason` is set. */
void recording_run(struct watch *watch);

/* After the recording: goes on passing signals to a launched command, until it ends. */
void command_await(struct watch *watch);
