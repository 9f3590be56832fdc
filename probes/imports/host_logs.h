/* What this host has kept about deaths, for when the user names no file. */
#pragma once

#include "probes/imports/inputs.h"

#define FLIGHT_RECORDER_FOLDER "/var/log/sigwatch"

struct searched_place {
	char *name;
	char *problem; /* why it gave nothing, or NULL if it was read */
};

/*
 * Adds `recording` if it exists, the flight recorder's segments, the audit log and the kernel log.
 * Returns the places looked at, as struct searched_place. Runs journalctl.
 */
GArray *host_logs_add(struct inputs *inputs, const char *recording);
