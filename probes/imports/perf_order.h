/* Puts the records of a perf.data file, which holds each CPU's in runs, in the order of time. */
#pragma once

#include "probes/imports/perf_file.h"

typedef void perf_record_reader(void *context, const struct perf_file_event *event,
				const struct perf_event_header *header);

struct perf_order;

struct perf_order *perf_order_new(perf_record_reader *reader, void *context);

/* Hands over what is left, and frees it. */
void perf_order_close(struct perf_order *order);

/* A record that is not `lasting` is copied. */
void perf_order_add(struct perf_order *order, const struct perf_file_event *event,
		    const struct perf_event_header *header, bool lasting);

/* perf has been round all of its rings once more. */
void perf_order_end_round(struct perf_order *order);

/* Hands over all that it holds. */
void perf_order_flush(struct perf_order *order);
