/* Audit logs and kernel logs, in any mix within a file. */
#pragma once

#include "probes/imports/log_hosts.h"
#include "probes/imports/story.h"

/*
 * Adds the log's witnesses to `story`. `boot_time` is when its uptimes count from, in nanoseconds
 * since 1970, or 0 if unknown. `hosts` is NULL for a log that can only be this host's.
 * Fails if no line of it is an audit record or a kernel message.
 */
bool log_testify(struct story *story, const char *path, GBytes *bytes, uint64_t boot_time,
		 struct log_hosts *hosts, GError **error);
