/* What a back end is: the contract between the watch and each source of live evidence. */
#pragma once

#include "core/event.h"

/* What to watch or sample. Exactly one of `pids`, `cgroup` and `all` is given. */
struct targets {
	const pid_t *pids;
	size_t count;
	bool launched;      /* pids[0] is our child, waiting before its exec */
	const char *cgroup; /* its folder in the cgroup2 file system */
	bool all;
};

struct probe_request {
	enum depth depth;    /* DEPTH_LIGHT or DEPTH_FULL */
	const char *program; /* the file that will be launched, or NULL when attaching */
	bool wide;           /* the targets will be a cgroup or the whole host */
	bool named;          /* the user asked for this back end by name */
	const char *const *search_dirs;
	/* Takes events, and only on the thread that calls the probe. */
	struct event_sink sink;
};

struct probe;

/*
 * The watch calls open, forks the command if there is one, calls attach, and lets the command go.
 * It then calls drain whenever `fd` is readable and at least every 50 ms, and at last close.
 * It keeps every catchable signal blocked, so helpers that a probe forks must set their own mask.
 */
struct backend {
	const char *name;
	const char *cost[DEPTH_FULL + 1]; /* by depth: a few words for the first line printed */

	/* Fails, with the real reason and its remedy, where the back end can't work. */
	struct probe *(*open)(const struct probe_request *request, GError **error);

	/*
	 * Begins to follow the targets, their threads and their descendants. Emits its blind
	 * spots; and if it follows lifecycles, an EVENT_PROCESS and a snapshot for each process.
	 */
	bool (*attach)(struct probe *probe, const struct targets *targets, GError **error);

	/* Optional. Runs in the launched child just before exec; returns 0 or an errno value. */
	int (*enter_child)(struct probe *probe);

	/* Emits all that has happened so far, without waiting. */
	void (*drain)(struct probe *probe);

	/* Emits what is left, lets the targets go, and frees the probe. */
	void (*close)(struct probe *probe);

	/* Whether it reports fork, exec and exit. If none in use does, the watch polls /proc. */
	bool follows_lifecycle;
};

/* The first member of each back end's own state. */
struct probe {
	const struct backend *backend;
	int fd; /* or -1 */
};

extern const struct backend bpf_backend;
extern const struct backend ptrace_backend;
extern const struct backend audit_backend;

/* Sees no signals. At DEPTH_NONE it follows only the targets themselves; else their children too.
 */
extern const struct backend proc_backend;
