/* Watches and records, with a live view or as a flight recorder, and ends with the verdict. */
#include "sigwatch/commands/record.h"

#include "core/command.h"
#include "reports/explanation.h"
#include "sigwatch/commands/live.h"
#include "sigwatch/watch/recorder_options.h"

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

	if (session->live)
		live_add(session->live, event);
	if (session->explanation)
		explanation_add(session->explanation, event);
}

static void session_tick(void *context, uint64_t file_size)
{
	struct session *session = context;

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

	live_close(session->live);
	if (problem)
		console_print("sigwatch: the recording ended early: %s\n", message);
	if (session->explanation)
		verdict_print(session);
}

int record_run(int argc, char **argv)
{
	struct session session = { .options.watch.need = WATCHER_REQUIRED };
	const struct watch_hooks hooks = { &session, .begun = session_begun,
					   .observe = session_observe, .tick = session_tick,
					   .ended = session_ended };
	g_autoptr(GError) error = NULL;

	if (!recorder_options_parse(&session.options, argc, argv, summary, examples, NULL))
		return EXIT_RECORDER_FAILED;
	if (!session.options.quiet) {
		session.live = live_new();
		session.explanation =
			explanation_new(&(struct explanation_options){ .text_only = true });
	}

	int status = watch_run(&session.options.watch, &hooks, &error);

	if (error)
		command_fail(0, "%s", error->message);
	watch_exit(status);
}
