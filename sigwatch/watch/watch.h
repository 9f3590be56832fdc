/* Launches or attaches, chooses the probes, and records until something ends it. */
#pragma once

#include "probes/probe.h"

enum watcher_need {
	WATCHER_REQUIRED,
	WATCHER_IF_CHEAP, /* BPF where it works, else lifecycle only */
	WATCHER_OFF,
};

struct watch_options {
	/* One of these says what to watch. */
	char **command;
	GArray *pids; /* of pid_t */
	const char *name;
	const char *cgroup;
	bool all;

	const char *output; /* a file, or with `max_size` a folder */
	uint64_t max_size;
	uint64_t duration_ns; /* 0: until the targets end */
	enum watcher_need need;
	const char *backends; /* NULL, "auto" or a list */
	enum depth depth;     /* DEPTH_NONE: choose */
	const char *const *search_dirs;
};

/* How a command takes part. Every function is optional. */
struct watch_hooks {
	void *context;
	/*
	 * The targets are known, and a launched one has not yet run. Until `stop` returns, any
	 * thread may emit to `sink`.
	 */
	bool (*start)(void *context, const struct targets *targets, struct event_sink sink,
		      GError **error);
	void (*stop)(void *context);
	/* Recording has begun; `how` names the back ends, the depth and its cost. */
	void (*begun)(void *context, const char *how);
	/* Sees each event and sample as recorded, one call at a time. Must not block. */
	void (*observe)(void *context, const struct event *event);
	/* About every 50 ms, never during `observe`. Must not block. */
	void (*tick)(void *context, uint64_t file_size);
	/* The file is finished, or `problem` cut it short. A launched command may still be running.
	 */
	void (*ended)(void *context, const GError *problem);
};

/*
 * Returns the wait status that the caller should end with: a launched command's own, else 0 or a
 * failure of ours. `error` is set if recording never began.
 */
int watch_run(const struct watch_options *options, const struct watch_hooks *hooks, GError **error);

/* Ends this process as `wait_status` says: by that code, or by that signal without a core. */
[[noreturn]] void watch_exit(int wait_status);

/* Asks the recorder of `path` to finish it, and waits until it has. */
bool watch_stop(const char *path, GError **error);
