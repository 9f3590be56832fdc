/* Loads the watcher's programs into the kernel. */
#pragma once

#include "probes/bpf/notes.h"
#include "probes/probe.h"

#include <probes/bpf/watcher.skel.h>

/* Loaded, but not attached. Fails with the real reason and its remedy. */
struct watcher_bpf *watcher_load(const struct probe_request *request, GError **error);

/* Attaches the hooks. */
bool watcher_attach(struct watcher_bpf *watcher, GError **error);

/* Has the kernel send the state of every watched process. */
bool watcher_snapshot(struct watcher_bpf *watcher, GError **error);

/* How often a hook was skipped because it was already running on its CPU. */
uint64_t watcher_misses(const struct watcher_bpf *watcher);
