/* Who a process was at one moment. */
#pragma once

#include "core/base.h"

#define UID_UNKNOWN ((uid_t)UINT32_MAX)
#define ANCESTORS_MAX 16

/* Immutable and reference-counted. Unknown values are NULL, 0 or UID_UNKNOWN. */
struct identity {
	pid_t pid;           /* in the recorder's pid namespace; 0 if it lives outside that */
	pid_t inner_pid;     /* in its own namespace, where that is another */
	uint64_t start_time; /* in clock ticks since boot, as in /proc: tells reused pids apart */
	uid_t uid;
	uid_t login_uid;
	const char *user; /* names, where a log gives them; recordings keep only the numbers */
	const char *login_user;
	const char *comm;
	const char *exe;
	const char *const *cmdline; /* NULL-terminated */
	const char *cgroup;
	const struct identity *parent; /* at most ANCESTORS_MAX deep */
};

/* The starting point for a draft. */
#define IDENTITY_UNKNOWN ((struct identity){ .uid = UID_UNKNOWN, .login_uid = UID_UNKNOWN })

/* Copies the draft's strings and takes its own reference to the parent. */
const struct identity *identity_new(const struct identity *draft);

/* Both accept NULL. */
const struct identity *identity_ref(const struct identity *identity);
void identity_unref(const struct identity *identity);

/* Splits NUL-separated arguments, as the kernel keeps them. NULL if empty; else g_strfreev it. */
char **cmdline_split(const char *bytes, size_t size);
