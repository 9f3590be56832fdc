/*
 * Verifies and attaches the tracepoint programs. Verification is most of the time that a recorder
 * takes to start and libbpf does one program at a time, so each gets a thread here instead.
 */
#pragma once

#include "core/base.h"

#include <bpf/libbpf.h>

struct hooks;

/* Takes over the programs in sections "hook/TRACEPOINT" of objects opened and loaded from now on.
 */
struct hooks *hooks_new(const struct btf *kernel);

/* Call it once libbpf's load has returned, even in failure. False, with errno, for a refusal. */
bool hooks_await(struct hooks *hooks);

/* False, with errno, on failure. */
bool hooks_attach(struct hooks *hooks);
void hooks_detach(struct hooks *hooks);

/* How often a hook was skipped because it was already running on its CPU. */
uint64_t hooks_misses(const struct hooks *hooks);

void hooks_free(struct hooks *hooks);

/* Loads a program that does nothing, which needs the same rights. Negative, with errno, on failure.
 */
int hook_try(void);
