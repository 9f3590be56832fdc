/* The common hardware and software events, by perf's names. */
#pragma once

#include "core/base.h"

struct event_kind {
	const char *name;
	uint32_t type;
	uint64_t config;
	const char *alias;
	bool kernel_only; /* it happens only in the kernel */
};

/* These return NULL for an event that is not listed. */
const struct event_kind *event_kind_named(const char *name);
const struct event_kind *event_kind_find(uint32_t type, uint64_t config);

/* Both accept NULL. The unit is what a sample's period counts, for EVENT_SAMPLING. */
bool event_kind_is_clock(const struct event_kind *kind);
const char *event_kind_unit(const struct event_kind *kind);

/* "cycles, instructions, ...". The caller frees it. */
char *event_kind_list(void);
