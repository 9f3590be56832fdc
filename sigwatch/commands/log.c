/* `sigwatch log`: every event in a file, filtered. */
#include "core/command.h"
#include "core/files.h"
#include "probes/imports/confine.h"
#include "probes/imports/inputs.h"
#include "reports/event_log.h"
#include "sigwatch/watch/recorder_options.h"

#include <errno.h>

#define OUTPUT_BATCH_BYTES (64U << 10)

static const char examples[] = "  sigwatch log run.swr\n"
			       "  sigwatch log run.swr --pid 812 --signal TERM,KILL\n"
			       "  sigwatch log run.swr --type exec,exit --since 1.5s --json\n";

struct filter_texts {
	char *pids, *signals, *types, *since, *until;
};

struct listing {
	GArray *pids, *signals, *types; /* of int; empty for any */
	uint64_t since, until;
	gboolean json;
	struct event_log *log;
	GString *output;
};

static int pid_parse(const char *text)
{
	gint64 pid;

	return g_ascii_string_to_signed(text, 10, 1, G_MAXINT, &pid, NULL) ? pid : -1;
}

static int type_parse(const char *text)
{
	for (int type = 0; type < EVENT_SAMPLE; type++)
		if (g_str_equal(text, event_type_name(type)))
			return type;
	return -1;
}

static bool list_parse(const char *text, int (*parse)(const char *), const char *expected,
		       GArray *values, GError **error)
{
	g_auto(GStrv) words = g_strsplit(text ?: "", ",", -1);

	for (char **word = words; *word; word++) {
		int value = parse(g_strstrip(*word));

		if (value < 0)
			return fail(error, EINVAL, "'%s' is not %s", *word, expected);
		g_array_append_val(values, value);
	}
	return true;
}

static bool filters_parse(const struct filter_texts *texts, struct listing *listing, GError **error)
{
	g_autoptr(GString) types = g_string_new("a type of event; the types are");

	for (int type = 0; type < EVENT_SAMPLE; type++)
		g_string_append_printf(types, " %s", event_type_name(type));
	return list_parse(texts->pids, pid_parse, "a pid", listing->pids, error) &&
	       list_parse(texts->signals, signal_parse,
			  "a signal; write it like TERM, 15 or RTMIN+4", listing->signals, error) &&
	       list_parse(texts->types, type_parse, types->str, listing->types, error) &&
	       (!texts->since || duration_parse(texts->since, &listing->since, error)) &&
	       (!texts->until || duration_parse(texts->until, &listing->until, error));
}

static bool list_admits(const GArray *values, int value)
{
	for (size_t i = 0; i < values->len; i++)
		if (g_array_index(values, int, i) == value)
			return true;
	return !values->len;
}

static bool event_is_wanted(const struct listing *listing, const struct event *event)
{
	const struct identity *sender = event->type == EVENT_SIGNAL ? event->signal.sender : NULL;
	uint64_t elapsed = MAX(event_log_elapsed(listing->log, event), 0);

	return !event->holder && elapsed >= listing->since && elapsed <= listing->until &&
	       list_admits(listing->types, event->type) &&
	       list_admits(listing->signals, event_signo(event)) &&
	       (list_admits(listing->pids, event->pid) ||
		(sender && list_admits(listing->pids, sender->pid)));
}

static void output_flush(struct listing *listing)
{
	fwrite(listing->output->str, 1, listing->output->len, stdout);
	g_string_truncate(listing->output, 0);
}

static void event_list(void *context, const struct event *event)
{
	struct listing *listing = context;

	if (!event_is_wanted(listing, event)) {
		/* No filter may hide that the answer is incomplete. */
		if (event->type == EVENT_DAMAGE || event->type == EVENT_LOSS) {
			g_autofree char *text = event_describe(event, true);

			command_fail(0, "%s", text);
		}
	} else if (listing->json) {
		event_log_json(listing->log, event, listing->output);
	} else {
		g_autofree char *line = event_log_line(listing->log, event,
						       event_log_name(listing->log, event->pid));

		g_string_append_printf(listing->output, "%7" G_GUINT64_FORMAT " %s\n", event->id,
				       line);
	}
	if (listing->output->len >= OUTPUT_BATCH_BYTES)
		output_flush(listing);
	event_log_follow(listing->log, event);
}

static int files_list(struct listing *listing, const char *const *paths)
{
	g_autoptr(GError) error = NULL;

	reader_confine();
	listing->log = event_log_new();

	bool read = inputs_read(paths, RECORDING_EVENTS, &(struct import_options){ 0 },
				(struct event_sink){ event_list, listing }, &error);

	output_flush(listing);
	event_log_free(listing->log);
	if (!read || !output_close(stdout, NULL, &error))
		return command_fail(EXIT_UNUSABLE_INPUT, "%s", error->message);
	return 0;
}

static int log_run(int argc, char **argv)
{
	static const char *const usual[] = { DEFAULT_RECORDING, NULL };
	static struct filter_texts texts;
	g_autoptr(GArray) pids = g_array_new(false, false, sizeof(int));
	g_autoptr(GArray) signals = g_array_new(false, false, sizeof(int));
	g_autoptr(GArray) types = g_array_new(false, false, sizeof(int));
	g_autoptr(GString) output = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	struct listing listing = { pids, signals, types, .until = UINT64_MAX, .output = output };
	const GOptionEntry entries[] = {
		{ "json", 0, 0, G_OPTION_ARG_NONE, &listing.json, "One JSON object a line", NULL },
		{ "pid", 'p', 0, G_OPTION_ARG_FILENAME, &texts.pids,
		  "Only these processes, and the signals that they sent", "PID[,PID...]" },
		{ "signal", 's', 0, G_OPTION_ARG_FILENAME, &texts.signals, "Only these signals",
		  "SIG[,SIG...]" },
		{ "type", 't', 0, G_OPTION_ARG_FILENAME, &texts.types,
		  "Only these types: signal, delivery, sigaction, exec, exit, ...",
		  "TYPE[,TYPE...]" },
		{ "since", 0, 0, G_OPTION_ARG_FILENAME, &texts.since,
		  "From this long after the start", "TIME" },
		{ "until", 0, 0, G_OPTION_ARG_FILENAME, &texts.until,
		  "Up to this long after the start", "TIME" },
		{ NULL },
	};

	if (!command_parse(&argc, argv, "log [FILE...]",
			   "Lists events: id, seconds since the start, pid, name, what happened.",
			   examples, entries, NULL))
		return EXIT_USAGE;
	if (!filters_parse(&texts, &listing, &error))
		return command_fail(EXIT_USAGE, "%s", error->message);
	return files_list(&listing, argc > 1 ? (const char *const *)argv + 1 : usual);
}

COMMAND(log, "list every recorded event", log_run);
