/* Reads the filters and the options about names. */
#include "collector/commands/report_options.h"

#include "core/files.h"
#include "core/text.h"

#include <errno.h>

GOptionEntry *reading_entries(struct reading *reading, const GOptionEntry *own)
{
	const GOptionEntry shared[] = {
		{ "limit", 'n', 0, G_OPTION_ARG_INT, &reading->limit,
		  "Rows of a table (25); 0 for all", "N" },
		{ "pid", 'p', 0, G_OPTION_ARG_FILENAME, &reading->pid, "Only this process", "PID" },
		{ "thread", 't', 0, G_OPTION_ARG_FILENAME, &reading->thread,
		  "Only this thread, or threads of this name", "TID|NAME" },
		{ "since", 0, 0, G_OPTION_ARG_FILENAME, &reading->since,
		  "Only from this long after the recording's start", "TIME" },
		{ "until", 0, 0, G_OPTION_ARG_FILENAME, &reading->until,
		  "Only up to this long after it", "TIME" },
		{ "last", 0, 0, G_OPTION_ARG_FILENAME, &reading->last,
		  "Only this long before the death, or else the end", "TIME" },
		{ "inline", 0, 0, G_OPTION_ARG_NONE, &reading->inlined,
		  "Add inlined functions and source lines from debug information" },
		{ "search-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &reading->search_dirs,
		  "Look for binaries and debug files here too; may be repeated", "DIR" },
	};
	GArray *entries = g_array_new(true, false, sizeof(GOptionEntry));

	for (; own->long_name; own++)
		g_array_append_vals(entries, own, 1);
	g_array_append_vals(entries, shared, G_N_ELEMENTS(shared));
	return (GOptionEntry *)g_array_free(entries, false);
}

static bool id_parse(const char *text, pid_t *id)
{
	guint64 number;

	if (!g_ascii_string_to_unsigned(text, 10, 1, INT_MAX, &number, NULL))
		return false;
	*id = number;
	return true;
}

static bool times_check(struct reading *reading, GError **error)
{
	struct filter *filter = &reading->filter;

	if (reading->last && (reading->since || reading->until))
		return fail(error, EINVAL,
			    "--last chooses the times itself; drop --since and --until");
	if ((reading->since && !duration_parse(reading->since, &filter->since, error)) ||
	    (reading->until && !duration_parse(reading->until, &filter->until, error)) ||
	    (reading->last && !duration_parse(reading->last, &reading->last_span, error)))
		return false;
	if (reading->until && filter->until <= filter->since)
		return fail(error, EINVAL, "--until %s leaves no time; it must be later than %s",
			    reading->until, reading->since ?: "0");
	if (reading->last && !reading->last_span)
		return fail(error, EINVAL, "--last %s leaves no time; try 100ms", reading->last);
	return true;
}

bool reading_check(struct reading *reading, GError **error)
{
	if (reading->limit < 0)
		return fail(error, EINVAL, "--limit takes a number of rows, or 0 for all");
	reading->rows = reading->limit ?: INT_MAX;
	if (reading->pid && !id_parse(reading->pid, &reading->filter.pid))
		return fail(error, EINVAL, "'%s' is not a pid; --view processes lists them",
			    reading->pid);
	if (reading->thread && !id_parse(reading->thread, &reading->filter.tid))
		reading->filter.thread_name = reading->thread;
	for (char **folder = reading->search_dirs; folder && *folder; folder++)
		if (!g_file_test(*folder, G_FILE_TEST_IS_DIR))
			return fail(error, ENOTDIR, "can't search %s: it is not a folder", *folder);
	return times_check(reading, error);
}

/* A pipe can be read only once, so it gets the benefit of the doubt, as a folder does. */
static bool may_have_samples(const char *path)
{
	bool regular = !g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_REGULAR);
	g_autoptr(GBytes) bytes = regular ? input_load(path, NULL) : NULL;
	size_t size = 0;
	const void *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;

	return !size || recording_detect(data, size) || perf_data_importer.detect(data, size);
}

struct inputs *reading_open(const struct reading *reading, const char *const *paths, GError **error)
{
	struct import_options options = { (const char *const *)reading->search_dirs };
	g_autoptr(Inputs) inputs = inputs_open(paths, &options, error);

	/* Any text opens as a log, and would fail only after an old output was replaced. */
	for (const char *const *path = paths; inputs && *path; path++)
		if (may_have_samples(*path))
			return g_steal_pointer(&inputs);
	if (inputs)
		fail(error, EINVAL,
		     "%s is not a recording or a perf.data file; sigwatch explain reads logs and "
		     "cores",
		     *paths);
	return NULL;
}

bool reading_filter(const struct reading *reading, const struct inputs *inputs,
		    struct filter *filter, GError **error)
{
	*filter = reading->filter;
	if (!reading->last)
		return true;

	struct ending *ending = ending_new(filter->pid);
	bool read = inputs_emit(inputs, RECORDING_EVENTS | RECORDING_SAMPLES,
				(struct event_sink){ ending_add, ending }, error);

	ending_apply(ending, reading->last_span, filter);
	return read;
}

void reading_clear(struct reading *reading)
{
	g_free(reading->pid);
	g_free(reading->thread);
	g_free(reading->since);
	g_free(reading->until);
	g_free(reading->last);
	g_strfreev(reading->search_dirs);
}
