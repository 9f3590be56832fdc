/* Opens perf events, with as many of the newer features as this kernel has. */
#pragma once

#include "core/base.h"

#include <linux/perf_event.h>

/* perf_event_open(2), closed on exec. Returns -1 with errno. */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags);

/* An event that never counts and needs no privilege, with timestamps from CLOCK_MONOTONIC. */
struct perf_event_attr perf_attr_idle(void);

/* Asks for the records of forks, execs, names, executable mappings and exits. */
void perf_attr_track(struct perf_event_attr *attr);

/*
 * Opens the event after clearing from `attr`, newest first, the optional features that the kernel
 * calls invalid. Returns -1 with errno.
 */
int perf_open_fitted(struct perf_event_attr *attr, pid_t pid, int cpu);

/* The number in /proc/sys/kernel/perf_event_NAME, or `absent`. */
long perf_setting(const char *name, long absent);
