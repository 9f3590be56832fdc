/* The work that is done for each record while it is still in its ring. */
#include "collector/sampler/drain.h"

#include "collector/sampler/goroutines.h"
#include "probes/proc/proc.h"

enum gap {
	GAP_RING_FULL,
	GAP_WORKER_BEHIND,
	GAP_THROTTLED,
	GAP_COUNT
};

static const struct loss_event gap_kinds[GAP_COUNT] = {
	[GAP_RING_FULL] = { LOST_SAMPLES, .reason = "the kernel's buffer was full; lower -F, or "
						    "the size after --call-graph dwarf" },
	[GAP_WORKER_BEHIND] = { LOST_SAMPLES, .reason = "naming fell behind; lower -F" },
	[GAP_THROTTLED] = { LOST_THROTTLED, .reason = "the kernel throttled sampling, to keep it "
						      "under kernel.perf_event_max_sample_rate" },
};

struct drain {
	const struct plan *plan;
	struct spaces *spaces;
	struct worker *worker;
	struct tasks *tasks;
	struct goroutine_walk *walks; /* by ring */
	int64_t clock_offset;         /* from the records' clock to ours */
	uint64_t gaps[GAP_COUNT];     /* since `flushed` */
	uint64_t flushed;
	uint64_t wanted_from;
	uint64_t dropped; /* in all, as the rings have told */
	struct raw_stack raw;
};

struct drain *drain_new(const struct plan *plan, struct spaces *spaces, struct worker *worker)
{
	struct drain *drain = g_new0(struct drain, 1);

	drain->plan = plan;
	drain->spaces = spaces;
	drain->worker = worker;
	drain->tasks = tasks_new(spaces, true);
	drain->walks = g_new0(struct goroutine_walk, rings_count(plan->rings));
	drain->clock_offset = plan->attr.use_clockid ? 0 : INT64_MAX;
	drain->flushed = clock_now();
	return drain;
}

void drain_free(struct drain *drain)
{
	for (size_t ring = 0; ring < rings_count(drain->plan->rings); ring++)
		g_clear_pointer(&drain->walks[ring].addresses, g_array_unref);
	g_free(drain->walks);
	tasks_free(drain->tasks);
	g_free(drain);
}

static void process_examine(struct drain *drain, struct sampled_process *process)
{
	struct go_layout layout;

	process->examined = true;
	if (drain->plan->attr.sample_stack_user &&
	    go_layout_of_process(drain->spaces, process->pid, &layout))
		worker_follow_go(drain->worker, &layout, tasks_living(drain->tasks));
}

void drain_prepare(struct drain *drain, const struct targets *targets, const char *program)
{
	struct go_layout layout;

	/* Read later, the mappings of a process that soon ends would be gone. */
	g_autoptr(GArray) tree = targets->launched || targets->all ? NULL : proc_targets(targets);

	for (guint at = 0; tree && at < tree->len; at++) {
		pid_t pid = g_array_index(tree, pid_t, at);

		process_examine(drain, tasks_thread(drain->tasks, pid, pid)->process);
	}
	if (program && drain->plan->attr.sample_stack_user &&
	    go_layout_of_program(drain->spaces, targets->pids[0], program, &layout))
		worker_follow_go(drain->worker, &layout, tasks_living(drain->tasks));
	worker_wait(drain->worker);
	/* No record will tell of what is mapped between now and the opening of the events. */
	tasks_doubt(drain->tasks);
}

/* Before Linux 4.1 records have the scheduler's clock. The freshest one gives the best offset. */
static uint64_t time_convert(struct drain *drain, uint64_t time)
{
	if (!drain->plan->attr.use_clockid) {
		int64_t offset = (int64_t)(clock_now() - time);

		drain->clock_offset = MIN(drain->clock_offset, offset);
	}
	return time + drain->clock_offset;
}

/* A thread born while we attached may have an inherited event and a newer one of its own. */
static bool sample_is_double(const struct drain *drain, struct sampled_thread *thread, size_t ring,
			     uint64_t id)
{
	if (!thread->sources)
		thread->sources = g_new0(uint64_t, rings_count(drain->plan->rings));
	thread->sources[ring] = MAX(thread->sources[ring], id);
	return id < thread->sources[ring];
}

static void sample_take(struct drain *drain, size_t ring, struct perf_record *record)
{
	if (goroutine_walk_take(&drain->walks[ring], record))
		return;

	struct sampled_thread *thread = tasks_thread(drain->tasks, record->pid, record->tid);

	if (sample_is_double(drain, thread, ring, record->sample.id))
		return;
	if (!thread->process->examined && !record->kernel)
		process_examine(drain, thread->process);

	uint64_t time = time_convert(drain, record->time);

	if (time < drain->wanted_from)
		return;
	tasks_unwind(drain->tasks, thread, &record->sample.input, &drain->raw);
	if (!worker_add_sample(drain->worker, thread, time, record->sample.period, &drain->raw))
		drain->gaps[GAP_WORKER_BEHIND]++;
}

/* The kernel records an exit when it takes our events from a process in a set-user-id exec. */
static void exit_take(struct drain *drain, const struct perf_record *record)
{
	const struct perf_event_attr *attr = &drain->plan->attr;

	if (attr->inherit && tasks_survive_exit(drain->tasks, record, !attr->build_id))
		worker_resume(drain->worker, record->pid, time_convert(drain, record->time));
	else
		tasks_apply(drain->tasks, record);
}

static void drops_count(struct drain *drain, uint64_t count)
{
	drain->gaps[GAP_RING_FULL] += count;
	drain->dropped += count;
}

static void record_take(void *context, size_t ring, const struct perf_event_header *header)
{
	struct drain *drain = context;
	struct perf_record record;

	if (!perf_record_decode(&drain->plan->attr, header, &record))
		drain->gaps[GAP_RING_FULL]++;
	else if (record.type == PERF_RECORD_SAMPLE)
		sample_take(drain, ring, &record);
	else if (record.type == PERF_RECORD_EXIT)
		exit_take(drain, &record);
	else if (record.type == PERF_RECORD_LOST)
		drops_count(drain, record.lost);
	else if (record.type == PERF_RECORD_THROTTLE)
		drain->gaps[GAP_THROTTLED]++;
	else
		tasks_apply(drain->tasks, &record);
}

void drain_skip_until(struct drain *drain, uint64_t time)
{
	drain->wanted_from = time;
}

void drain_read(struct drain *drain)
{
	rings_read(drain->plan->rings, &drain->plan->attr, UINT64_MAX, record_take, drain);
}

void drain_flush(struct drain *drain)
{
	uint64_t now = clock_now();

	/* Mappings may be among the drops. Reading them again at each drop would cause more. */
	if (drain->gaps[GAP_RING_FULL])
		tasks_doubt(drain->tasks);
	for (enum gap gap = 0; gap < GAP_COUNT; gap++) {
		struct loss_event loss = gap_kinds[gap];

		loss.count = drain->gaps[gap];
		loss.since = drain->flushed;
		if (loss.count && now >= drain->wanted_from)
			worker_add_loss(drain->worker, now, &loss);
		drain->gaps[gap] = 0;
	}
	drain->flushed = now;
	worker_tick(drain->worker, now);
}

uint64_t drain_settle(struct drain *drain, uint64_t lost)
{
	uint64_t untold = lost - MIN(lost, drain->dropped);

	if (event_kind_is_clock(drain->plan->event) && !rings_ended_full(drain->plan->rings))
		return untold;
	drops_count(drain, untold);
	return 0;
}
