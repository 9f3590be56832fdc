/* `sigwatch explain`: verdicts from recordings, cores, perf.data and logs. */
#include "core/command.h"
#include "core/files.h"
#include "probes/imports/confine.h"
#include "probes/imports/host_logs.h"
#include "reports/exports/report.h"
#include "sigwatch/watch/recorder_options.h"

#include <errno.h>
#include <unistd.h>

struct explain_options {
	int pid;
	char *name;
	gboolean json;
	gboolean html;
	gboolean with_arguments;
	char *output;
	char **search_dirs;
	char **hosts;
};

static bool options_parse(struct explain_options *options, int *argc, char **argv)
{
	const GOptionEntry entries[] = {
		{ "pid", 'p', 0, G_OPTION_ARG_INT, &options->pid, "Only this process", "PID" },
		{ "name", 0, 0, G_OPTION_ARG_FILENAME, &options->name,
		  "Only processes of this name", "NAME" },
		{ "host", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->hosts,
		  "Only this host's lines in the logs; repeat it for each of its names", "NAME" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Print one JSON object", NULL },
		{ "html", 0, 0, G_OPTION_ARG_NONE, &options->html, "Write one page to share",
		  NULL },
		{ "with-args", 0, 0, G_OPTION_ARG_NONE, &options->with_arguments,
		  "Show programs' arguments in that page", NULL },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output, "Write to this file",
		  "FILE" },
		{ "search-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->search_dirs,
		  "Also look here for the binaries and debug files of a core", "DIR" },
		{ NULL },
	};

	options->pid = INT_MIN;
	if (!command_parse(
		    argc, argv, "explain [FILE...]",
		    "Says why processes died, from recordings, folders of them, cores, perf.data,\n"
		    "audit logs and kernel logs, in any mix. - is standard input. With no FILE it "
		    "reads\n" DEFAULT_RECORDING
		    "; with --pid or --name it also searches this host's logs.",
		    "  sigwatch explain\n"
		    "  sigwatch explain --pid 812\n"
		    "  sigwatch explain core.812 /var/log/audit/audit.log\n"
		    "  journalctl -k | sigwatch explain - --name orders\n",
		    entries, NULL))
		return false;
	if (options->json && options->html)
		return command_fail(false, "choose one of --json and --html");
	if (options->pid == INT_MIN)
		options->pid = 0;
	else if (options->pid <= 0)
		return command_fail(false, "--pid needs a process id, which %d is not",
				    options->pid);
	return true;
}

/* Sets `*places` if it had to search. */
static struct inputs *inputs_choose(const struct explain_options *options, char **paths,
				    GArray **places, GError **error)
{
	struct import_options import = { (const char *const *)options->search_dirs,
					 (const char *const *)options->hosts };
	g_autoptr(Inputs) inputs = inputs_open((const char *const *)paths, &import, error);

	if (!inputs || *paths)
		return g_steal_pointer(&inputs);
	if (options->pid || options->name) {
		*places = host_logs_add(inputs, DEFAULT_RECORDING);
	} else if (access(DEFAULT_RECORDING, F_OK)) {
		fail(error, ENOENT,
		     "there is no " DEFAULT_RECORDING " here; name a file (- for standard "
		     "input), or search this host's logs with --pid or --name");
		return NULL;
	} else if (!inputs_add(inputs, DEFAULT_RECORDING, error)) {
		return NULL;
	}
	return g_steal_pointer(&inputs);
}

/* Most pieces are a byte or two, and fwrite costs more than copying them. */
static int piece_write(const char *piece, size_t size, void *stream)
{
	while (size--)
		putc_unlocked(*piece++, stream);
	return 0;
}

static void json_print(const struct explanation *explanation, const GArray *places, FILE *stream)
{
	/* Left for the exit to free, as the explanation is. */
	static json_t *answer;

	answer = explanation_json(explanation);
	if (places)
		json_object_set_new(answer, "searched", json_array());
	for (guint i = 0; places && i < places->len; i++) {
		const struct searched_place *place =
			&g_array_index(places, struct searched_place, i);

		json_array_append_new(json_object_get(answer, "searched"),
				      json_pack("{so so}", "place", text_json(place->name),
						"problem", text_json(place->problem)));
	}
	json_dump_callback(answer, piece_write, stream, JSON_INDENT(2));
	fputc('\n', stream);
}

static void text_print(const struct explanation *explanation, const GArray *places, FILE *stream)
{
	explanation_print(explanation, stream);
	if (places)
		fputs("\nLooked in:\n", stream);
	for (guint i = 0; places && i < places->len; i++) {
		const struct searched_place *place =
			&g_array_index(places, struct searched_place, i);
		g_autofree char *name = text_printable(place->name);
		g_autofree char *outcome = text_printable(place->problem ?: "read");

		fprintf(stream, "  %-32s %s\n", name, outcome);
	}
}

static bool verdicts_write(const struct explain_options *options, const struct inputs *inputs,
			   const GArray *places, FILE *stream, GError **error)
{
	/* Left for the exit to free, which is much faster after a large log. */
	static struct explanation *explanation;

	explanation = explanation_new(&(struct explanation_options){
		.pid = options->pid, .name = options->name, .text_only = !options->json });
	/* Samples serve only to show a death's last moments. */
	if (!inputs_emit(inputs,
			 RECORDING_EVENTS |
				 (inputs_may_hold_deaths(inputs) ? RECORDING_SAMPLES : 0),
			 (struct event_sink){ explanation_add, explanation }, error))
		return false;
	explanation_finish(explanation);
	(options->json ? json_print : text_print)(explanation, places, stream);
	return true;
}

static bool page_write(const struct explain_options *options, const struct inputs *inputs,
		       FILE *stream, GError **error)
{
	struct report_options page = { .format = &html_format,
				       .filter.pid = options->pid,
				       .process_name = options->name,
				       .with_arguments = options->with_arguments,
				       .search_dirs = (const char *const *)options->search_dirs };
	struct report *report = report_new(&page, stream);
	bool written = inputs_emit(inputs, RECORDING_EVENTS | RECORDING_SAMPLES,
				   (struct event_sink){ report_add, report }, error) &&
		       report_write(report, error);

	report_free(report);
	return written;
}

static bool explain(const struct explain_options *options, char **paths, GError **error)
{
	g_autoptr(GArray) places = NULL;
	g_autoptr(Inputs) inputs = inputs_choose(options, paths, &places, error);
	FILE *stream =
		inputs ? report_output_open(options->html ? &html_format : &text_format,
					    options->output, (const char *const *)paths, error)
		       : NULL;

	if (!stream)
		return false;
	reader_confine();
	return (options->html ? page_write(options, inputs, stream, error)
			      : verdicts_write(options, inputs, places, stream, error)) &&
	       output_close(stream, options->output, error);
}

static int explain_run(int argc, char **argv)
{
	static struct explain_options options;
	g_autoptr(GError) error = NULL;

	if (!options_parse(&options, &argc, argv))
		return EXIT_USAGE;
	return explain(&options, argv + 1, &error)
		       ? 0
		       : command_fail(EXIT_UNUSABLE_INPUT, "%s", error->message);
}

COMMAND(explain, "say why a process died, from recordings, cores and logs", explain_run);
