/* `collect report`: a recording's verdict and profile, in a terminal or as an export. */
#include "reports/exports/report.h"
#include "collector/commands/report_options.h"
#include "core/command.h"
#include "core/files.h"
#include "probes/imports/confine.h"
#include "sigwatch/watch/recorder_options.h"

#include <errno.h>

#define DEFAULT_MIN_PERCENT 0.5

static const char examples[] =
	"  collect report                             the verdict and the hottest functions\n"
	"  collect report --last 100ms                what ran just before the death\n"
	"  collect report --view top-down --pid 812   one process's call tree\n"
	"  collect report --function malloc           who calls it, and what it calls\n"
	"  collect report -o report.html              one page to attach to a ticket\n"
	"  collect report perf.data --format folded   perf's files too, even damaged ones\n";

/* The longest extension decides, so that x.trace.json is a trace. */
static const struct format *format_guess(const char *output)
{
	const struct format *guess = NULL;

	for (const struct format *const *format = formats; output && *format; format++)
		if (g_str_has_suffix(output, (*format)->extension) &&
		    (!guess || strlen((*format)->extension) > strlen(guess->extension)))
			guess = *format;
	return guess ?: &text_format;
}

static bool format_choose(const char *name, const char *output, struct report_options *options,
			  GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	options->format = name ? NULL : format_guess(output);
	for (const struct format *const *format = formats; name && *format; format++) {
		g_string_append_printf(names, ", %s", (*format)->name);
		if (g_str_equal(name, (*format)->name))
			options->format = *format;
	}
	return options->format ||
	       fail(error, EINVAL, "'%s' is not a format; choose from%s", name, names->str + 1);
}

static bool view_choose(const char *name, struct report_options *options, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);
	double min_percent = options->view_options.min_percent;

	if (!(min_percent >= 0 && min_percent <= 100))
		return fail(error, EINVAL, "--min-percent takes a number from 0 to 100");
	if (name && options->view_options.function)
		return fail(error, EINVAL, "--function is a view of its own; drop --view");
	if ((name || options->view_options.function) && options->format != &text_format)
		return fail(error, EINVAL, "--view and --function are for the text format, not %s",
			    options->format->name);
	for (const struct view *view = views; name && view->name; view++) {
		g_string_append_printf(names, ", %s", view->name);
		if (g_str_equal(name, view->name))
			options->view = view;
	}
	return !name || options->view ||
	       fail(error, EINVAL, "'%s' is not a view; choose from%s", name, names->str + 1);
}

/* Folded stacks have no place to say what they lack. */
static void gaps_warn(const struct report *report)
{
	g_auto(GStrv) lines = report_summary_lines(report);
	const struct tally *tally = &report->profile->tally;
	struct terminal terminal = terminal_of(stderr);

	if (report->options.format == &folded_format && (tally_has_gaps(tally) || !tally->samples))
		for (char **line = lines; *line; line++)
			terminal_say(&terminal, STYLE_PLAIN, "%s", *line);
}

static bool report_produce(const struct reading *reading, const struct inputs *inputs,
			   struct report_options *options, FILE *stream, GError **error)
{
	if (!reading_filter(reading, inputs, &options->filter, error))
		return false;

	struct report *report = report_new(options, stream);
	bool written = inputs_emit(inputs, RECORDING_EVENTS | RECORDING_SAMPLES,
				   (struct event_sink){ report_add, report }, error) &&
		       report_write(report, error);

	if (written)
		gaps_warn(report);
	report_free(report);
	return written;
}

static int report_run(const struct reading *reading, const char *const *paths, const char *output,
		      struct report_options *options)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Inputs) inputs = reading_open(reading, paths, &error);
	FILE *stream = inputs ? report_output_open(options->format, output, paths, &error) : NULL;

	if (!stream)
		return command_fail(EXIT_UNUSABLE_INPUT, "%s", error->message);
	reader_confine();

	bool produced = report_produce(reading, inputs, options, stream, &error);

	if (!output_close(stream, output, produced ? &error : NULL) || !produced)
		return command_fail(EXIT_UNUSABLE_INPUT, "%s", error->message);
	return 0;
}

static int report_main(int argc, char **argv)
{
	g_autofree char *format = NULL, *output = NULL, *view = NULL, *function = NULL;
	struct report_options options = { .view_options.min_percent = DEFAULT_MIN_PERCENT };
	g_auto(Reading) reading = READING_DEFAULTS;
	g_autoptr(GError) error = NULL;
	gboolean with_arguments = false;
	const GOptionEntry own[] = {
		{ "format", 'f', 0, G_OPTION_ARG_FILENAME, &format,
		  "text, json, folded, pprof, trace or html (by OUT's extension, else text)",
		  "FORMAT" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		  "Write here, not to standard output", "OUT" },
		{ "with-args", 0, 0, G_OPTION_ARG_NONE, &with_arguments,
		  "Put programs' arguments, which may hold secrets, in exports too" },
		{ "view", 0, 0, G_OPTION_ARG_FILENAME, &view,
		  "functions, top-down, bottom-up, modules, threads, processes or lines", "VIEW" },
		{ "function", 0, 0, G_OPTION_ARG_FILENAME, &function,
		  "Show this function's callers and callees", "NAME" },
		{ "min-percent", 0, 0, G_OPTION_ARG_DOUBLE, &options.view_options.min_percent,
		  "Leave smaller branches out of a tree (0.5)", "P" },
		{ NULL },
	};
	g_autofree GOptionEntry *entries = reading_entries(&reading, own);

	if (!command_parse(&argc, argv, "report [FILE...]",
			   "Shows a recording (" DEFAULT_RECORDING
			   " unless named) or a perf.data file.",
			   examples, entries, NULL))
		return EXIT_USAGE;
	options.view_options.function = function;
	if (!reading_check(&reading, &error) || !format_choose(format, output, &options, &error) ||
	    !view_choose(view, &options, &error))
		return command_fail(EXIT_USAGE, "%s", error->message);
	options.with_arguments = with_arguments;
	options.inlined = reading.inlined;
	options.search_dirs = (const char *const *)reading.search_dirs;
	options.view_options.limit = reading.rows;
	return report_run(&reading,
			  argc > 1 ? (const char *const *)argv + 1
				   : (const char *[]){ DEFAULT_RECORDING, NULL },
			  output, &options);
}

COMMAND(report, "show a profile and its verdict, or export them", report_main);
