/* Chooses the back ends, and drives them as one. */
#pragma once

#include "sigwatch/watch/watch.h"

#define PROBES_MAX 3

struct probes {
	struct probe *open[PROBES_MAX];
	size_t count;
	enum depth depth;
};

/* `request` comes without its depth. On failure nothing stays open. */
bool probes_open(struct probes *probes, const struct watch_options *options,
		 struct probe_request request, GError **error);

bool probes_attach(struct probes *probes, const struct targets *targets, GError **error);

/* For launch_fork, with the probes as its context. */
int probes_enter_child(void *context);

void probes_drain(struct probes *probes);
void probes_close(struct probes *probes);

bool probes_include(const struct probes *probes, const struct backend *backend);

/* The names of those that see signals, NULL-terminated. */
void probes_names(const struct probes *probes, const char *names[PROBES_MAX + 1]);

/* The back ends, the depth and its cost, in words. The caller frees it. */
char *probes_describe(const struct probes *probes);
