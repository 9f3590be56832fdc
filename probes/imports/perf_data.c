/* A perf.data file as events: its samples, unwound and named as live ones are, and its damage. */
#include "probes/imports/imports.h"
#include "probes/imports/perf_scan.h"
#include "probes/perf/event_kinds.h"
#include "probes/perf/namer.h"
#include "probes/perf/tasks.h"

#include <errno.h>
#include <inttypes.h>

#define KERNEL_PATH "[kernel.kallsyms]"
#define MACHINE "x86_64"
#define DAMAGES_REPORTED_MAX 100

/* For following mappings: a few seconds, and for each byte far more than real files take. */
#define EFFORT_FIRST (1ULL << 29)
#define EFFORT_A_BYTE 1024

struct import {
	const char *path;
	struct event_sink sink;
	struct perf_file file;
	struct spaces *spaces;
	struct tasks *tasks;
	struct namer *namer;
	const struct perf_file_event *chosen; /* whose samples make the profile */
	bool no_samples;
	bool started;
	bool kernel_known;
	uint64_t began;
	uint64_t time;
	uint64_t samples;
	uint64_t other_samples;
	uint64_t malformed;
	uint64_t damages;
	uint64_t lost;
	uint64_t lost_by_count; /* each event's closing total, which repeats `lost` */
	uint64_t throttled;
	struct raw_stack raw;
};

static struct event event_now(const struct import *import, enum event_type type)
{
	return event_blank(type, FROM_PERF, import->time, 0, 0);
}

/* The first that is not there only for its records of mappings. */
static const struct perf_file_event *event_choose(const struct perf_file *file)
{
	for (guint at = 0; at < file->events->len; at++) {
		const struct perf_file_event *event = file->events->pdata[at];

		if (event->attr.type != PERF_TYPE_SOFTWARE ||
		    event->attr.config != PERF_COUNT_SW_DUMMY)
			return event;
	}
	return NULL;
}

/* Where cores are of two kinds, the upper half of a hardware event's number names the kind. */
static uint64_t attr_config(const struct perf_event_attr *attr)
{
	bool by_core = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;

	return by_core ? (uint32_t)attr->config : attr->config;
}

static void sampling_emit(const struct import *import)
{
	const struct perf_event_attr *attr = &import->chosen->attr;
	const struct event_kind *kind = event_kind_find(attr->type, attr_config(attr));
	struct event event = event_now(import, EVENT_SAMPLING);

	event.sampling = (struct sampling_event){
		.event = kind ? kind->name : import->chosen->name ?: "events",
		.unit = event_kind_unit(kind),
		.frequency = attr->freq ? attr->sample_freq : 0,
		.stack_bytes = attr->sample_stack_user,
		.kernel = !attr->exclude_kernel,
	};
	event_emit(import->sink, &event);
}

/* Put off until a record has given the time, and a pipe's records have described the events. */
static void import_start(struct import *import)
{
	static const char *const backends[] = { "perf.data", NULL };

	if (import->started)
		return;

	struct event event = event_now(import, EVENT_START);

	import->started = true;
	import->began = import->time;
	event.start.backends = backends;
	event.start.host = import->file.host;
	event.start.kernel = import->file.release;
	if (import->file.wall_offset)
		event.start.wall_time = (int64_t)(import->time + import->file.wall_offset);
	event_emit(import->sink, &event);
	import->chosen = event_choose(&import->file);
	if (import->chosen)
		sampling_emit(import);
}

static bool machine_is_foreign(const struct perf_file *file)
{
	return file->machine && !g_str_equal(file->machine, MACHINE);
}

static const uint8_t *build_id_find(const struct import *import, const char *path, size_t *size)
{
	GBytes *id = g_hash_table_lookup(import->file.build_ids, path);

	*size = 0;
	return id ? g_bytes_get_data(id, size) : NULL;
}

static void mapping_take(struct import *import, struct perf_record *record)
{
	struct mapping *mapping = &record->map.mapping;
	bool kernel = g_str_has_prefix(mapping->path, KERNEL_PATH);

	if (!mapping->build_id)
		mapping->build_id = build_id_find(import, kernel ? KERNEL_PATH : mapping->path,
						  &mapping->build_id_size);
	if (kernel && !import->kernel_known)
		spaces_kernel(import->spaces, mapping->build_id, mapping->build_id_size,
			      mapping->file_offset);
	import->kernel_known |= kernel;
	tasks_apply(import->tasks, record);
}

static void sample_take(struct import *import, const struct perf_event_attr *attr,
			struct perf_record *record)
{
	import_start(import);
	if (!import->chosen || attr->type != import->chosen->attr.type ||
	    attr_config(attr) != attr_config(&import->chosen->attr)) {
		import->other_samples++;
		return;
	}
	import->samples++;
	if (import->no_samples)
		return;

	const struct sampled_thread *thread = tasks_thread(import->tasks, record->pid, record->tid);
	struct event event =
		event_blank(EVENT_SAMPLE, FROM_PERF, record->time, record->pid, record->tid);

	tasks_unwind(import->tasks, thread, &record->sample.input, &import->raw);

	uint32_t shared = namer_trim(import->namer, record->tid, &import->raw);

	event.stack = namer_name(import->namer, record->tid, &import->raw, shared);
	event.sample = (struct sample_event){ thread->process->name.text, thread->name.text,
					      record->sample.period };
	event_emit(import->sink, &event);
}

static bool effort_is_spent(const struct import *import)
{
	return spaces_effort(import->spaces) > EFFORT_FIRST + EFFORT_A_BYTE * import->file.size;
}

static void record_take(void *context, const struct perf_file_event *event,
			const struct perf_event_header *header)
{
	struct import *import = context;
	struct perf_record record;

	if (machine_is_foreign(&import->file) || effort_is_spent(import))
		return;
	if (!perf_record_decode(&event->attr, header, &record)) {
		import->malformed++;
		return;
	}
	import->time = MAX(import->time, record.time);
	if (record.type == PERF_RECORD_SAMPLE)
		sample_take(import, &event->attr, &record);
	else if (record.type == PERF_RECORD_MMAP)
		mapping_take(import, &record);
	else if (header->type == PERF_RECORD_LOST)
		import->lost += record.lost;
	else if (header->type == PERF_RECORD_LOST_SAMPLES)
		import->lost_by_count += record.lost;
	else if (record.type == PERF_RECORD_THROTTLE)
		import->throttled++;
	else
		tasks_apply(import->tasks, &record);
}

static void damage_emit(struct import *import, size_t offset, size_t size, bool cut_short,
			const char *reason)
{
	import_start(import);

	struct event event = event_now(import, EVENT_DAMAGE);

	event.damage = (struct damage_event){ import->path, offset,          size,
					      cut_short,    import->samples, reason };
	event_emit(import->sink, &event);
}

static void damage_take(void *context, size_t offset, size_t size, const char *reason)
{
	struct import *import = context;

	if (import->damages++ < DAMAGES_REPORTED_MAX)
		damage_emit(import, offset, size, false, reason);
	else
		import->malformed++;
}

/* NULL for a file that ends as it should. `end` is that of its last whole record. */
static char *ending_explain(const struct perf_file *file, size_t end)
{
	switch (file->state) {
	case PERF_FILE_UNFINISHED:
		return g_strdup("its header still gives a data size of 0, so perf record never "
				"finished it: it was killed, its disk filled, or it is still "
				"running");
	case PERF_FILE_RECORDS_CUT:
		return g_strdup_printf("its header promises %" PRIu64 " bytes of data and %zu are "
				       "there, so it was cut after perf record had finished it",
				       file->records_promised, file->size - file->records_start);
	case PERF_FILE_TRAILER_CUT:
		return g_strdup("every sample is there, but the build ids and other details that "
				"follow them are cut off");
	default:
		return end < file->records_end ? g_strdup("it stops within a record") : NULL;
	}
}

static void loss_emit(const struct import *import, enum loss_kind kind, uint64_t count,
		      const char *reason)
{
	struct event event = event_now(import, EVENT_LOSS);

	event.loss = (struct loss_event){ kind, count, import->began, reason };
	if (count)
		event_emit(import->sink, &event);
}

static void other_samples_emit(const struct import *import)
{
	struct event event = event_now(import, EVENT_BLIND_SPOT);
	g_autofree char *text =
		g_strdup_printf("%" PRIu64 " samples of events after the first are left out",
				import->other_samples);

	event.blind_spot = (struct blind_spot_event){ text, "record one event in each file" };
	event_emit(import->sink, &event);
}

static void import_finish(struct import *import, size_t end)
{
	g_autofree char *ending = ending_explain(&import->file, end);

	import_start(import);
	loss_emit(import, LOST_SAMPLES, MAX(import->lost, import->lost_by_count),
		  "the kernel dropped them before perf record could read them");
	loss_emit(import, LOST_THROTTLED, import->throttled, "the kernel throttled sampling");
	if (import->other_samples)
		other_samples_emit(import);
	if (import->malformed) {
		g_autofree char *reason =
			g_strdup_printf("%" PRIu64 " records are malformed", import->malformed);

		damage_emit(import, import->file.records_start, 0, false, reason);
	}
	if (ending) {
		damage_emit(import, end, import->file.records_end - end, true, ending);
	} else {
		struct event event = event_now(import, EVENT_END);

		event.end.reason = "perf record finished";
		event_emit(import->sink, &event);
	}
}

static bool records_read(struct import *import, GError **error)
{
	const struct perf_file *file = &import->file;

	if (file->split)
		return fail(error, EINVAL, "%s is part of a folder; record without --threads",
			    import->path);

	size_t end = perf_scan(&import->file,
			       &(struct perf_scan_reader){ import, record_take, damage_take });

	if (machine_is_foreign(file))
		return fail(error, EINVAL, "%s was recorded on %s; only " MACHINE " can be read",
			    import->path, file->machine);
	if (file->more_events)
		return fail(error, EFBIG, "%s has more than %d kinds of event, which is the limit",
			    import->path, PERF_FILE_EVENTS_MAX);
	if (effort_is_spent(import))
		return fail(error, EFBIG,
			    "%s remaps or forks huge address spaces past the limit on that work",
			    import->path);
	import_finish(import, end);
	return true;
}

static bool perf_data_parse(const char *path, GBytes *bytes, const struct import_options *options,
			    struct event_sink sink, GError **error)
{
	g_autofree struct import *import = g_new0(struct import, 1);

	import->path = path;
	import->sink = sink;
	import->spaces = spaces_new(&(struct spaces_options){
		.search_dirs = options->search_dirs,
		.download = true,
	});
	import->no_samples = options->no_samples;
	import->tasks = tasks_new(import->spaces, false);
	import->namer = namer_new(import->spaces);

	bool read =
		perf_file_open(&import->file, path, bytes, error) && records_read(import, error);

	perf_file_clear(&import->file);
	namer_free(import->namer);
	tasks_free(import->tasks);
	spaces_free(import->spaces);
	return read;
}

const struct importer perf_data_importer = { "perf.data", perf_file_detect, perf_data_parse };
