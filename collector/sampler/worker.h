/* The thread that does whatever is too slow for the one that drains: naming, above all. */
#pragma once

#include "collector/sampler/counters.h"
#include "probes/perf/tasks.h"

struct worker;

struct worker *worker_start(const struct plan *plan, struct counters *counters,
			    struct spaces *spaces, struct event_sink sink);

/* Finishes what was handed over, and frees the worker. */
void worker_stop(struct worker *worker);

/* One thread at a time calls the rest, and only worker_wait ever waits. */

/* Queues a sample, and uses up `raw`. False if the worker is too far behind to take it. */
bool worker_add_sample(struct worker *worker, const struct sampled_thread *thread, uint64_t time,
		       uint64_t period, struct raw_stack *raw);

/* Sends an EVENT_LOSS whose reason is never freed. */
void worker_add_loss(struct worker *worker, uint64_t time, const struct loss_event *loss);

/* The kernel removed our events from `pid`: the worker opens new ones, and reports the gap. */
void worker_resume(struct worker *worker, pid_t pid, uint64_t since);

/* A Go program that calls C has turned up. Takes `living`, the pids that are being sampled. */
void worker_follow_go(struct worker *worker, const struct go_layout *layout, GArray *living);

/* Hands over the samples that are queued, once they are many or have waited long. */
void worker_tick(struct worker *worker, uint64_t now);

/* Hands over all that is queued, and waits until it is done. */
void worker_wait(struct worker *worker);
