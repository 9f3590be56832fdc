/* Loads the watcher's programs into the kernel. */
#pragma once

#include "probes/bpf/hooks.h"
#include "probes/bpf/notes.h"
#include "probes/probe.h"

#include <probes/bpf/watcher.skel.h>

/*
 * Loads and attaches. Fails with the real reason and its remedy. Either way, the caller frees
 * what it got.
 */
bool watcher_load(const struct probe_request *request, struct watcher_bpf **watcher,
		  struct hooks **hooks, GError **error);

/* Has the kernel send the state of every watched process. */
bool watcher_snapshot(struct watcher_bpf *watcher, GError **error);
