/* Tells the kinds of input apart, and reads each with its own reader. */
#include "probes/imports/inputs.h"

#include "core/files.h"
#include "core/recording/file.h"
#include "probes/imports/logs.h"
#include "probes/imports/overrun.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/* Logs come last, since any text may be one. */
static const struct importer *const importers[] = {
	&perf_data_importer,
	&core_importer,
	&log_importer,
};

static const struct {
	const char *magic;
	const char *command;
} compressors[] = {
	{ "\x1f\x8b", "zcat" },
	{ "\x28\xb5\x2f\xfd", "zstdcat" },
	{ "\xfd\x37zXZ", "xzcat" },
	{ "\x04\x22\x4d\x18", "lz4cat" },
	{ "LPKSHHRH", "journalctl --file" },
};

struct input {
	char *path;
	GBytes *bytes;
	const struct importer *importer; /* NULL for a recording */
	bool optional;                   /* a log that we chose to look at, not the user */
	uint64_t boot_time;
	bool local;   /* a log that no other host writes to */
	bool segment; /* from a folder, whose recordings don't overlap */
	bool growing; /* the segment that a flight recorder is writing */
};

struct inputs {
	GArray *list;
	struct import_options options;
};

/* Passes on the parts of an imported file that were asked for. */
struct selection {
	enum recording_part parts;
	struct event_sink sink;
	uint64_t last_id;
};

static void input_clear(void *data)
{
	struct input *input = data;

	g_free(input->path);
	g_bytes_unref(input->bytes);
}

static bool kind_detect(struct input *input, GError **error)
{
	size_t size;
	const char *data = g_bytes_get_data(input->bytes, &size);

	if (!size)
		return fail(error, EINVAL, "%s is empty; expected " INPUTS_EXPECTED, input->path);
	if (recording_detect(data, size))
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(compressors); i++) {
		size_t length = strlen(compressors[i].magic);

		if (size >= length && !memcmp(data, compressors[i].magic, length))
			return fail(error, EINVAL,
				    "%s is packed; pipe it through %s, and name - as the file",
				    input->path, compressors[i].command);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(importers); i++) {
		input->importer = importers[i];
		if (input->importer->detect(data, size))
			return true;
	}
	return fail(error, EINVAL, "%s is not " INPUTS_EXPECTED, input->path);
}

static void input_keep(struct inputs *inputs, struct input input)
{
	overrun_allow(g_bytes_get_size(input.bytes));
	g_array_append_val(inputs->list, input);
}

static bool file_add(struct inputs *inputs, const char *path, bool segment, GError **error)
{
	auto_close int fd = segment ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	bool growing = fd >= 0 && recording_file_holder(fd);
	struct input input = { .bytes = input_load(path, error),
			       .segment = segment,
			       .growing = growing };

	if (!input.bytes)
		return false;
	input.path = g_strdup(g_str_equal(path, "-") ? "standard input" : path);
	if (!kind_detect(&input, error)) {
		input_clear(&input);
		return false;
	}
	input_keep(inputs, input);
	return true;
}

static int names_compare(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool folder_add(struct inputs *inputs, const char *path, GError **error)
{
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	g_autoptr(GPtrArray) segments = g_ptr_array_new_with_free_func(g_free);

	if (!folder)
		return fail_errno(error, "can't read %s", path);
	for (const char *name; (name = g_dir_read_name(folder));)
		if (g_str_has_suffix(name, ".swr"))
			g_ptr_array_add(segments, g_build_filename(path, name, NULL));
	if (!segments->len)
		return fail(error, ENOENT, "%s holds no recordings (*.swr)", path);
	g_ptr_array_sort(segments, names_compare);
	for (guint i = 0; i < segments->len; i++) {
		g_autoptr(GError) problem = NULL;
		g_autoptr(GBytes) bytes = NULL;
		struct stat status;

		/* Opening a FIFO would wait for ever. */
		if (!stat(segments->pdata[i], &status) && !S_ISREG(status.st_mode))
			return fail(error, EINVAL,
				    "%s is not a regular file; move it out of the folder",
				    (char *)segments->pdata[i]);
		if (file_add(inputs, segments->pdata[i], true, &problem))
			continue;
		/* A running flight recorder deletes its oldest segment, and starts an empty one. */
		bytes = input_load(segments->pdata[i], NULL);
		if (problem->code != ENOENT && (!bytes || g_bytes_get_size(bytes)))
			return fail(error, problem->code, "%s", problem->message);
	}
	return true;
}

bool inputs_add(struct inputs *inputs, const char *path, GError **error)
{
	bool folder = !g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_DIR);

	return folder ? folder_add(inputs, path, error) : file_add(inputs, path, false, error);
}

void inputs_add_log(struct inputs *inputs, const char *name, GBytes *bytes, uint64_t boot_time,
		    bool shared)
{
	input_keep(inputs, (struct input){ g_strdup(name), g_bytes_ref(bytes), &log_importer, true,
					   boot_time, !shared });
}

struct inputs *inputs_open(const char *const *paths, const struct import_options *options,
			   GError **error)
{
	g_autoptr(Inputs) inputs = g_new0(struct inputs, 1);

	inputs->list = g_array_new(false, false, sizeof(struct input));
	g_array_set_clear_func(inputs->list, input_clear);
	if (options)
		inputs->options = *options;
	for (; *paths; paths++)
		if (!inputs_add(inputs, *paths, error))
			return NULL;
	return g_steal_pointer(&inputs);
}

void inputs_close(struct inputs *inputs)
{
	g_array_unref(inputs->list);
	g_free(inputs);
}

static void selection_add(void *context, const struct event *event)
{
	struct selection *selection = context;
	struct event numbered = *event;
	bool sample = event->type == EVENT_SAMPLE;

	numbered.id = sample ? 0 : ++selection->last_id;
	if (event->type == EVENT_DAMAGE ||
	    selection->parts & (sample ? RECORDING_SAMPLES : RECORDING_EVENTS))
		event_emit(selection->sink, &numbered);
}

/* That it has no end mark yet is no damage. */
static void growing_add(void *sink, const struct event *event)
{
	if (event->type != EVENT_DAMAGE || !event->damage.cut_short)
		event_emit(*(struct event_sink *)sink, event);
}

static bool input_emit(const struct inputs *inputs, const struct input *input,
		       enum recording_part parts, struct event_sink sink, GError **error)
{
	struct selection selection = { parts, sink };
	struct import_options options = inputs->options;

	options.no_samples = !(parts & RECORDING_SAMPLES);
	if (!input->importer)
		return recording_parse(
			input->path, input->bytes, parts,
			input->growing ? (struct event_sink){ growing_add, &sink } : sink, error);
	return input->importer->parse(input->path, input->bytes, &options,
				      (struct event_sink){ selection_add, &selection }, error);
}

static bool import_hold(const struct inputs *inputs, const struct input *input,
			enum recording_part parts, struct story *story, struct log_hosts *hosts,
			GError **error)
{
	if (input->importer != &log_importer)
		return input_emit(inputs, input, parts | RECORDING_EVENTS,
				  witness_sink(story_witness(story, input->path)), error);
	if (input->local && !log_hosts_want(hosts, g_get_host_name()) &&
	    !log_hosts_want(hosts, HOST_UNNAMED))
		return true;
	return log_testify(story, input->path, input->bytes, input->boot_time,
			   input->local ? NULL : hosts, input->optional ? NULL : error) ||
	       input->optional;
}

static bool story_tell(const struct inputs *inputs, enum recording_part parts, struct story *story,
		       GError **error)
{
	const struct input *list = (void *)inputs->list->data;
	guint count = inputs->list->len;
	g_autofree struct event_sink *sinks = g_new0(struct event_sink, count);
	struct log_hosts hosts = { inputs->options.hosts };
	bool holding = false, held = true;

	for (guint i = 0; held && i < count; i++) {
		holding |= list[i].importer != NULL;
		held = !list[i].importer ||
		       import_hold(inputs, &list[i], parts, story, &hosts, error);
	}
	if (!log_hosts_finish(&hosts, held ? error : NULL) || !held)
		return false;
	for (guint i = 0; i < count; i++) {
		if (list[i].importer)
			continue;
		sinks[i] = witness_sink(story_recording(story, !list[i].segment));
		if (holding && !input_emit(inputs, &list[i], RECORDING_EVENTS, sinks[i], error))
			return false;
	}
	story_settle(story);
	for (guint i = 0; i < count; i++)
		if (!list[i].importer &&
		    !input_emit(inputs, &list[i], parts | RECORDING_EVENTS, sinks[i], error))
			return false;
	story_finish(story);
	return true;
}

bool inputs_may_hold_deaths(const struct inputs *inputs)
{
	for (guint i = 0; i < inputs->list->len; i++)
		if (g_array_index(inputs->list, struct input, i).importer != &perf_data_importer)
			return true;
	return false;
}

bool inputs_emit(const struct inputs *inputs, enum recording_part parts, struct event_sink sink,
		 GError **error)
{
	const struct input *first = (void *)inputs->list->data;
	struct selection selection = { parts, sink };

	if (inputs->list->len == 1 && !first->optional)
		return input_emit(inputs, first, parts, sink, error);

	struct story *story = story_new(
		parts & RECORDING_EVENTS ? sink : (struct event_sink){ selection_add, &selection });
	bool told = story_tell(inputs, parts, story, error);

	story_free(story);
	return told;
}

bool inputs_read(const char *const *paths, enum recording_part parts,
		 const struct import_options *options, struct event_sink sink, GError **error)
{
	g_autoptr(Inputs) inputs = inputs_open(paths, options, error);

	return inputs && inputs_emit(inputs, parts, sink, error);
}
