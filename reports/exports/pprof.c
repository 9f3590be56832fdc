/*
 * pprof's gzipped protocol buffer. Messages that follow one another merge into one, so each
 * string, function, location and sample is written as a profile of its own, and none is kept.
 */
#include "reports/exports/report.h"

#include "pprof.pb-c.h"

#include <unistd.h>
#include <zlib.h>

struct mapped {
	const struct module *module;
	uint64_t id;
	uint64_t limit;
	uint64_t samples;
	bool has_lines;
};

struct encoder {
	ProtobufCBuffer buffer; /* first, so that it leads to the encoder */
	gzFile file;
	struct profile *profile;
	GHashTable *strings;    /* their indexes, by raw text */
	GHashTable *modules;    /* struct mapped */
	GHashTable *locations;  /* the frames written */
	struct costs functions; /* those written, by name and source file */
};

#define PART_WRITE(encoder, ...)                                                         \
	pprof__profile__pack_to_buffer(                                                  \
		&(Pprof__Profile){ PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor), \
				   __VA_ARGS__ },                                        \
		&(encoder)->buffer)

static void bytes_append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	gzwrite(((struct encoder *)buffer)->file, bytes, size);
}

static int64_t string_index(struct encoder *encoder, const char *raw)
{
	gpointer index;

	if (!g_hash_table_lookup_extended(encoder->strings, raw ?: "", NULL, &index)) {
		/* pprof prints names to terminals as they are. */
		g_autofree char *text = text_printable(raw ?: "");

		index = GUINT_TO_POINTER(g_hash_table_size(encoder->strings));
		g_hash_table_insert(encoder->strings, g_strdup(raw ?: ""), index);
		PART_WRITE(encoder, .n_string_table = 1, .string_table = &text);
	}
	return GPOINTER_TO_UINT(index);
}

static uint64_t function_id(struct encoder *encoder, const char *name, const char *file)
{
	unsigned known = encoder->functions.all->len;
	Pprof__Function function = PPROF__FUNCTION__INIT;

	function.id = costs_find(&encoder->functions, name, file)->number + 1;
	if (function.id > known) {
		function.name = string_index(encoder, name);
		function.filename = string_index(encoder, file);
		PART_WRITE(encoder, .n_function = 1, .function = &(Pprof__Function *){ &function });
	}
	return function.id;
}

static struct mapped *mapped_find(struct encoder *encoder, const struct module *module)
{
	struct mapped *mapped = g_hash_table_lookup(encoder->modules, module);

	if (!mapped) {
		mapped = g_new(struct mapped, 1);
		*mapped = (struct mapped){ module, g_hash_table_size(encoder->modules) + 1 };
		g_hash_table_insert(encoder->modules, (void *)module, mapped);
	}
	return mapped;
}

static void location_write(struct encoder *encoder, const struct frame *frame)
{
	const struct source_line *source = profile_line(encoder->profile, frame);
	const struct cost *function = tally_function(&encoder->profile->tally, frame);
	struct mapped *mapped = mapped_find(encoder, frame->module);
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line line = PPROF__LINE__INIT;

	mapped->limit = MAX(mapped->limit, frame->offset + 1);
	mapped->samples = MAX(mapped->samples, function->total);
	mapped->has_lines |= source != NULL;
	line.function_id = function_id(encoder, function->name, source ? source->file : NULL);
	line.line = source ? source->line : 0;
	location.id = frame->number + 1;
	location.mapping_id = mapped->id;
	location.address = frame->offset;
	location.n_line = 1;
	location.line = &(Pprof__Line *){ &line };
	PART_WRITE(encoder, .n_location = 1, .location = &(Pprof__Location *){ &location });
}

static Pprof__Label label_make(struct encoder *encoder, const char *key, const char *text)
{
	Pprof__Label label = PPROF__LABEL__INIT;

	label.key = string_index(encoder, key);
	label.str = string_index(encoder, text);
	return label;
}

/* Ids go as text, since pprof takes numeric labels for quantities. */
static Pprof__Label id_label_make(struct encoder *encoder, const char *key, pid_t id)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", id);
	return label_make(encoder, key, text);
}

static void sample_write(struct encoder *encoder, const struct bucket *bucket)
{
	const struct stack *stack = bucket->stack;
	g_autofree uint64_t *locations = g_new(uint64_t, stack->depth);
	Pprof__Label labels[] = {
		label_make(encoder, "process", bucket->thread->process_name),
		label_make(encoder, "thread", bucket->thread->thread_name),
		id_label_make(encoder, "pid", bucket->thread->pid),
		id_label_make(encoder, "tid", bucket->thread->tid),
	};
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	for (uint32_t level = 0; level < stack->depth; level++) {
		if (g_hash_table_add(encoder->locations, (void *)stack->frames[level]))
			location_write(encoder, stack->frames[level]);
		locations[level] = stack->frames[level]->number + 1;
	}
	sample.n_location_id = stack->depth;
	sample.location_id = locations;
	sample.n_value = 2;
	sample.value = (int64_t[]){ bucket->count, bucket->period };
	sample.n_label = G_N_ELEMENTS(labels);
	sample.label = (Pprof__Label *[]){ &labels[0], &labels[1], &labels[2], &labels[3] };
	PART_WRITE(encoder, .n_sample = 1, .sample = &(Pprof__Sample *){ &sample });
}

static bool is_program(const struct module *module)
{
	return module->path[0] == '/' && !strstr(module_name(module), ".so");
}

/* pprof takes the first mapping for the program. */
static int mapped_compare(gconstpointer left, gconstpointer right)
{
	const struct mapped *a = left, *b = right;

	return is_program(b->module) - is_program(a->module)
		       ?: (a->samples < b->samples) - (a->samples > b->samples)
				  ?: (a->id > b->id) - (a->id < b->id);
}

/* Addresses are the files' own, so every mapping starts at 0. */
static void mappings_write(struct encoder *encoder)
{
	g_autoptr(GList) all =
		g_list_sort(g_hash_table_get_values(encoder->modules), mapped_compare);

	for (GList *at = all; at; at = at->next) {
		const struct mapped *mapped = at->data;
		Pprof__Mapping mapping = PPROF__MAPPING__INIT;

		mapping.id = mapped->id;
		mapping.memory_limit = mapped->limit;
		mapping.filename = string_index(encoder, mapped->module->path);
		mapping.build_id = string_index(encoder, mapped->module->build_id);
		mapping.has_functions = true;
		mapping.has_filenames = mapped->has_lines;
		mapping.has_line_numbers = mapped->has_lines;
		mapping.has_inline_frames = mapped->has_lines;
		PART_WRITE(encoder, .n_mapping = 1, .mapping = &(Pprof__Mapping *){ &mapping });
	}
}

static void header_write(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	const struct tally *tally = &profile->tally;
	int64_t wall_time = profile->start ? profile->start->start.wall_time : 0;
	Pprof__ValueType count = PPROF__VALUE_TYPE__INIT, weight = PPROF__VALUE_TYPE__INIT;
	bool timed = !g_strcmp0(tally->sampling.unit, "nanoseconds");

	string_index(encoder, "");
	count.type = string_index(encoder, "samples");
	count.unit = string_index(encoder, "count");
	weight.type = string_index(encoder, timed ? "cpu" : tally->sampling.event ?: "events");
	weight.unit = string_index(encoder, timed ? "nanoseconds" : "count");
	PART_WRITE(encoder, .n_sample_type = 2,
		   .sample_type = (Pprof__ValueType *[]){ &count, &weight }, .period_type = &weight,
		   .period = tally->period / MAX(tally->samples, 1),
		   .time_nanos = wall_time
					 ? wall_time + profile_begin(profile) - profile->origin.time
					 : 0,
		   .duration_nanos = profile_duration(profile));
}

static void comments_write(struct encoder *encoder, char **lines)
{
	for (char **line = lines; *line; line++)
		if (**line)
			PART_WRITE(encoder, .n_comment = 1,
				   .comment = &(int64_t){ string_index(encoder, *line) });
	g_strfreev(lines);
}

static bool pprof_write(const struct report *report, GError **error)
{
	gzFile file = gzdopen(dup(fileno(report->stream)), "wb");

	if (!file)
		return fail_errno(error, "can't write the profile");

	struct encoder encoder = {
		.buffer = { bytes_append },
		.file = file,
		.profile = report->profile,
		.strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.modules = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.locations = g_hash_table_new(NULL, NULL),
	};

	costs_init(&encoder.functions);
	header_write(&encoder);
	comments_write(&encoder, report_verdict_lines(report));
	comments_write(&encoder, report_summary_lines(report));
	for (unsigned at = 0; at < report->profile->buckets->len; at++)
		sample_write(&encoder, profile_bucket(report->profile, at));
	mappings_write(&encoder);
	costs_clear(&encoder.functions);
	g_hash_table_unref(encoder.strings);
	g_hash_table_unref(encoder.modules);
	g_hash_table_unref(encoder.locations);
	return gzclose(file) == Z_OK || fail_errno(error, "can't write the profile");
}

const struct format pprof_format = { "pprof", ".pb.gz", .for_files = true, .write = pprof_write };
