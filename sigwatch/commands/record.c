/* Watches and records, with a live view or as a flight recorder, and ends with the verdict. */
#include "sigwatch/commands/record.h"

#include "core/command.h"
#include "core/recording/segments.h"
#include "reports/explanation.h"
#include "sigwatch/commands/fleet.h"
#include "sigwatch/commands/live.h"
#include "sigwatch/watch/recorder_options.h"

#include <errno.h>

#define DEFAULT_MAX_SIZE "256M"

static const char summary[] =
	"Records every signal to and from a process, and explains how it ended.";

static const char examples[] =
	"  sigwatch -- ./server --port 80     launch and watch, children included\n"
	"  sigwatch --pid 812                 attach until it ends, or Ctrl-C\n"
	"  sigwatch explain                   the verdict on " DEFAULT_RECORDING " again\n"
	"  sigwatch --all --output-dir /var/log/sigwatch --max-size 256M\n"
	"                                     a flight recorder for the host\n";

struct session {
	struct recorder_options options;
	struct live *live;
	struct explanation *explanation;
	struct fleet *fleet; /* takes the place of those two in a flight recorder */
};

struct flight_texts {
	char *folder;
	char *max_size;
	char *metrics;
	gboolean with_arguments;
};

static void session_begun(void *context, const char *how)
{
	struct session *session = context;
	g_autofree char *output = text_printable(session->options.watch.output);

	if (!session->options.quiet)
		console_print("sigwatch: %s; recording to %s\n", how, output);
}

static void session_observe(void *context, const struct event *event)
{
	struct session *session = context;

	if (session->fleet)
		fleet_add(session->fleet, event);
	if (session->live)
		live_add(session->live, event);
	if (session->explanation)
		explanation_add(session->explanation, event);
}

static void session_tick(void *context, uint64_t file_size)
{
	struct session *session = context;

	if (session->fleet)
		fleet_tick(session->fleet);
	if (session->live)
		live_tick(session->live);
}

static void verdict_print(struct session *session)
{
	g_autofree char *output = text_printable(session->options.watch.output);
	g_autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	explanation_finish(session->explanation);
	explanation_print(session->explanation, stream);
	fclose(stream);
	console_print("\n%s\nRecording: %s\n", text, output);
}

static void session_ended(void *context, const GError *problem)
{
	struct session *session = context;
	g_autofree char *message = problem ? text_printable(problem->message) : NULL;

	fleet_close(session->fleet);
	live_close(session->live);
	if (problem)
		console_print("sigwatch: the recording ended early: %s\n", message);
	if (session->explanation)
		verdict_print(session);
}

static bool flight_prepare(struct session *session, const struct flight_texts *texts,
			   GError **error)
{
	struct watch_options *watch = &session->options.watch;

	if (!texts->folder)
		return !(texts->max_size || texts->metrics || texts->with_arguments) ||
		       fail(error, EINVAL,
			    "--max-size, --metrics and --with-args are for the flight "
			    "recorder; add --output-dir DIR");
	if (session->options.output_given)
		return fail(error, EINVAL, "give --output or --output-dir, not both");
	if (watch->command)
		return fail(error, EINVAL,
			    "the flight recorder attaches; give --all, --cgroup or --pid");
	if (!size_parse(texts->max_size ?: DEFAULT_MAX_SIZE, &watch->max_size, error))
		return false;
	if (watch->max_size < SEGMENTS_SIZE_MIN)
		return fail(error, EINVAL, "--max-size must be at least 1M");
	watch->output = texts->folder;
	session->fleet = fleet_open(texts->metrics, texts->with_arguments, error);
	return session->fleet;
}

int record_run(int argc, char **argv)
{
	struct session session = { .options.watch.need = WATCHER_REQUIRED };
	struct flight_texts flight = { 0 };
	const GOptionEntry entries[] = {
		{ "output-dir", 0, 0, G_OPTION_ARG_FILENAME, &flight.folder,
		  "Be a flight recorder: rotate files in DIR, and print each abnormal death as "
		  "JSON",
		  "DIR" },
		{ "max-size", 0, 0, G_OPTION_ARG_FILENAME, &flight.max_size,
		  "Keep DIR within SIZE (" DEFAULT_MAX_SIZE ")", "SIZE" },
		{ "metrics", 0, 0, G_OPTION_ARG_FILENAME, &flight.metrics,
		  "Keep Prometheus metrics in FILE, for node exporter's textfile collector",
		  "FILE" },
		{ "with-args", 0, 0, G_OPTION_ARG_NONE, &flight.with_arguments,
		  "Include programs' arguments in that JSON; they may hold secrets", NULL },
		{ NULL },
	};
	const struct watch_hooks hooks = { &session, .begun = session_begun,
					   .observe = session_observe, .tick = session_tick,
					   .ended = session_ended };
	g_autoptr(GError) error = NULL;

	if (!recorder_options_parse(&session.options, argc, argv, summary, examples, entries))
		return EXIT_RECORDER_FAILED;
	if (!flight_prepare(&session, &flight, &error))
		return command_fail(EXIT_RECORDER_FAILED, "%s", error->message);
	if (!session.fleet && !session.options.quiet) {
		session.live = live_new();
		session.explanation =
			explanation_new(&(struct explanation_options){ .text_only = true });
	}

	int status = watch_run(&session.options.watch, &hooks, &error);

	if (error)
		command_fail(0, "%s", error->message);
	watch_exit(status);
}
