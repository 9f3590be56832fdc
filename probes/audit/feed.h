/* Live audit records, as one more listener: never as the audit daemon. Safe to use after fork. */
#pragma once

#include "probes/audit/fields.h"

#include <limits.h>

#define FEED_RECORD_MAX 16384

struct feed {
	int fd;
	bool from_log;
	uint32_t drops;           /* the socket's count when last read */
	struct audit_record last; /* from the log: the event whose end has not been marked */
	size_t held;              /* from the log: bytes of an unfinished line */
	char path[PATH_MAX];
	char buffer[FEED_RECORD_MAX];
};

/* Where auditd is set to write. */
void audit_log_path(char path[PATH_MAX]);

/*
 * Joins the kernel's multicast group; or follows auditd's log from its end, for kernels before 3.16
 * and other network namespaces, which get no copies. False with errno.
 */
bool feed_open(struct feed *feed, bool from_log);

/* The descriptor to wait on, or -1 if there is none. */
int feed_descriptor(const struct feed *feed);

/* Passes on what has come, each event ending with an AUDIT_EOE. Returns how many records were lost.
 */
uint32_t feed_read(struct feed *feed,
		   void (*take)(void *context, const struct audit_record *record), void *context);

void feed_close(struct feed *feed);
