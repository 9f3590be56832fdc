/* Walks the records of a perf.data file, through compression and past damage. */
#pragma once

#include "probes/imports/perf_order.h"

struct perf_scan_reader {
	void *context;
	perf_record_reader *record; /* gets the kernel's records, in the order of time */
	void (*damage)(void *context, size_t offset, size_t size, const char *reason);
};

/* Returns where the last whole record ends. */
size_t perf_scan(struct perf_file *file, const struct perf_scan_reader *reader);
