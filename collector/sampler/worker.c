/* Takes batches of jobs from the draining thread, and emits the events that come of them. */
#include "collector/sampler/worker.h"

#include "collector/sampler/goroutines.h"
#include "probes/perf/namer.h"

#define BACKLOG_BYTES_MAX (64UL << 20)

/* The tables of names leave the processor's cache between batches, so large ones cost less. */
#define BATCH_NS (400 * NS_PER_MS)
#define BATCH_BYTES (1UL << 20)

/* A job is followed in its batch by the `extra` bytes that it needs. */
struct job {
	void (*run)(struct worker *worker, const struct job *job);
	size_t extra;
	uint64_t time;
	pid_t pid;
	pid_t tid;
	union {
		struct {
			uint64_t period;
			uint32_t shared;
			struct task_name process_name, thread_name;
		} sample;
		struct loss_event loss;
		struct {
			struct go_layout layout;
			GArray *living;
		} go;
	};
};

struct worker {
	const struct plan *plan;
	struct counters *counters;
	struct event_sink sink;
	struct namer *namer;
	struct goroutines *goroutines;
	bool goroutines_tried;
	GThread *thread;
	GAsyncQueue *full; /* of batches; an empty one ends the thread */
	GAsyncQueue *done; /* of batches to use again */
	GByteArray *batch;
	uint64_t batch_due;
	size_t backlog; /* bytes in the batches that have not come back */
};

static void sample_run(struct worker *worker, const struct job *job)
{
	struct event event = event_blank(EVENT_SAMPLE, FROM_PERF, job->time, job->pid, job->tid);

	event.stack = namer_name(worker->namer, job->tid, (const struct raw_stack *)(job + 1),
				 job->sample.shared);
	event.sample.process_name = job->sample.process_name.text;
	event.sample.thread_name = job->sample.thread_name.text;
	event.sample.period = job->sample.period;
	event_emit(worker->sink, &event);
}

static void loss_run(struct worker *worker, const struct job *job)
{
	struct event event = event_blank(EVENT_LOSS, FROM_PERF, job->time, job->pid, 0);

	event.loss = job->loss;
	event_emit(worker->sink, &event);
}

static void resume_run(struct worker *worker, const struct job *job)
{
	g_autoptr(GError) error = NULL;
	bool resumed = counters_resume(worker->counters, job->pid, &error);
	g_autofree char *reason = g_strconcat(
		"the kernel removed our events in an exec, as it does for a set-user-id "
		"or unreadable program; ",
		resumed ? "sampling has resumed" : error->message, NULL);
	struct job gap = { .time = clock_now(), .pid = job->pid };

	gap.loss = (struct loss_event){ LOST_SAMPLING, 1, job->time, reason };
	loss_run(worker, &gap);
}

static void go_callers_lack(const struct worker *worker, const char *remedy)
{
	plan_blind_spot(worker->sink, "stacks of C code called from Go may lack the Go callers",
			remedy);
}

static void go_run(struct worker *worker, const struct job *job)
{
	g_autoptr(GArray) living = job->go.living;

	if (!worker->goroutines_tried) {
		worker->goroutines_tried = true;
		worker->goroutines = goroutines_open(worker->plan);
		if (!worker->goroutines)
			go_callers_lack(worker, "run as root, where BPF can walk the goroutine");
	}
	if (!worker->goroutines)
		return;
	goroutines_learn(worker->goroutines, &job->go.layout);
	if (!counters_set_program(worker->counters, goroutines_program(worker->goroutines), living))
		go_callers_lack(worker, "raise `ulimit -n`, or make the Go program the target");
}

static void *worker_run(void *context)
{
	struct worker *worker = context;
	bool more = true;

	while (more) {
		GByteArray *batch = g_async_queue_pop(worker->full);

		for (size_t at = 0; at < batch->len;) {
			const struct job *job = (const struct job *)(batch->data + at);

			job->run(worker, job);
			at += sizeof(*job) + job->extra;
		}
		more = batch->len;
		g_async_queue_push(worker->done, batch);
	}
	return NULL;
}

struct worker *worker_start(const struct plan *plan, struct counters *counters,
			    struct spaces *spaces, struct event_sink sink)
{
	struct worker *worker = g_new0(struct worker, 1);

	worker->plan = plan;
	worker->counters = counters;
	worker->sink = sink;
	worker->namer = namer_new(spaces);
	worker->full = g_async_queue_new();
	worker->done = g_async_queue_new_full((GDestroyNotify)g_byte_array_unref);
	worker->batch = g_byte_array_new();
	worker->thread = g_thread_new("names", worker_run, worker);
	return worker;
}

/* Takes back the batches that are done, or with `wait` all, and keeps one for its memory. */
static GByteArray *batches_reclaim(struct worker *worker, bool wait)
{
	GByteArray *kept = NULL, *batch;

	while (worker->backlog && (batch = wait ? g_async_queue_pop(worker->done)
						: g_async_queue_try_pop(worker->done))) {
		worker->backlog -= batch->len;
		if (kept)
			g_byte_array_unref(kept);
		kept = g_byte_array_set_size(batch, 0);
	}
	return kept ?: g_byte_array_new();
}

static void batch_hand_over(struct worker *worker, bool wait)
{
	if (worker->batch->len) {
		worker->backlog += worker->batch->len;
		g_async_queue_push(worker->full, worker->batch);
	} else {
		g_byte_array_unref(worker->batch);
	}
	worker->batch = batches_reclaim(worker, wait);
}

static void worker_flush(struct worker *worker)
{
	batch_hand_over(worker, false);
}

void worker_tick(struct worker *worker, uint64_t now)
{
	if (now < worker->batch_due && worker->batch->len < BATCH_BYTES)
		return;
	worker->batch_due = now + BATCH_NS;
	worker_flush(worker);
}

void worker_wait(struct worker *worker)
{
	batch_hand_over(worker, true);
}

void worker_stop(struct worker *worker)
{
	worker_flush(worker);
	g_async_queue_push(worker->full, worker->batch);
	g_thread_join(worker->thread);
	g_async_queue_unref(worker->full);
	g_async_queue_unref(worker->done);
	goroutines_close(worker->goroutines);
	namer_free(worker->namer);
	g_free(worker);
}

static void job_add(struct worker *worker, const struct job *job, const void *extra)
{
	guint at = worker->batch->len;

	g_byte_array_set_size(worker->batch, at + sizeof(*job) + job->extra);
	memcpy(worker->batch->data + at, job, sizeof(*job));
	if (extra)
		memcpy(worker->batch->data + at + sizeof(*job), extra, job->extra);
}

bool worker_add_sample(struct worker *worker, const struct sampled_thread *thread, uint64_t time,
		       uint64_t period, struct raw_stack *raw)
{
	if (worker->backlog + worker->batch->len > BACKLOG_BYTES_MAX)
		return false;

	uint32_t shared = namer_trim(worker->namer, thread->tid, raw);
	struct job job = {
		sample_run,  raw_stack_size(raw),
		time,        thread->process->pid,
		thread->tid, .sample = { period, shared, thread->process->name, thread->name }
	};

	job_add(worker, &job, raw);
	return true;
}

void worker_add_loss(struct worker *worker, uint64_t time, const struct loss_event *loss)
{
	job_add(worker, &(struct job){ loss_run, .time = time, .loss = *loss }, NULL);
	worker_flush(worker);
}

void worker_resume(struct worker *worker, pid_t pid, uint64_t since)
{
	job_add(worker, &(struct job){ resume_run, .time = since, .pid = pid }, NULL);
	worker_flush(worker);
}

void worker_follow_go(struct worker *worker, const struct go_layout *layout, GArray *living)
{
	job_add(worker, &(struct job){ go_run, .go = { *layout, living } }, NULL);
	worker_flush(worker);
}
