/* The hosts that logs name. Pids mean nothing across hosts, so a story has only one's lines. */
#pragma once

#include "probes/imports/log_lines.h"

#define HOST_NAME_SIZE 256

/* For the collecting host's own records, which have no `node=`, among those that do. */
#define HOST_UNNAMED "unnamed"

struct log_hosts {
	const char *const *wanted; /* the names of the one host to read, or NULL */
	GPtrArray *met;            /* the names on lines that matter */
};

bool log_hosts_want(const struct log_hosts *hosts, const char *name);

/* Notes the host of a line that matters, wanted or not. */
void log_hosts_meet(struct log_hosts *hosts, const char *name);

/* Fails if the lines taken are from several hosts, or none is from the wanted one. Clears it. */
bool log_hosts_finish(struct log_hosts *hosts, GError **error);

/* These give a line's host, which runs up to a space, or NULL. `record` is at its "type=". */
const char *log_record_host(const struct log_line *line, const char *record, bool has_nodes);
const char *log_message_host(const struct log_line *line);

/* Whether any of its lines starts with `node=`. */
bool log_has_nodes(GBytes *bytes);
