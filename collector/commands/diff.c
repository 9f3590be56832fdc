/* `collect diff`: what grew and what shrank between two recordings. */
#include "reports/profile/diff.h"
#include "collector/commands/report_options.h"
#include "core/command.h"
#include "core/files.h"
#include "probes/imports/confine.h"

#include <errno.h>

static const char examples[] =
	"  collect diff old.swr new.swr               which functions cost more, or less\n"
	"  collect diff old.swr new.swr --total       the same with what they call\n"
	"  collect diff old.swr new.swr --since 5s    without the warm-up of either\n";

static bool profile_load(const struct reading *reading, const char *path, struct profile **profile,
			 GError **error)
{
	g_autoptr(Inputs) inputs = reading_open(reading, (const char *[]){ path, NULL }, error);
	struct filter filter;

	if (!inputs || !reading_filter(reading, inputs, &filter, error))
		return false;
	*profile = profile_new(&filter, false);
	if (!inputs_emit(inputs, RECORDING_EVENTS | RECORDING_SAMPLES,
			 (struct event_sink){ profile_add, *profile }, error))
		return false;
	profile_resolve(*profile, (const char *const *)reading->search_dirs, reading->inlined);
	profile_finish(*profile);
	return (*profile)->tally.samples ||
	       fail(error, EINVAL, "%s has no samples to compare; %s", path,
		    (*profile)->filtered ? "the filter left them all out" : "record with collect");
}

static bool diff_run(const struct reading *reading, char **paths, bool by_total, bool as_json,
		     GError **error)
{
	struct profile *before = NULL, *after = NULL;
	struct terminal terminal = terminal_of(stdout);
	struct diff *diff = NULL;

	reader_confine();
	if (profile_load(reading, paths[0], &before, error) &&
	    profile_load(reading, paths[1], &after, error))
		diff = diff_new(before, after, by_total, error);
	if (diff && as_json) {
		g_autoptr(json_t) object = diff_json(diff);

		json_dumpf(object, stdout,
			   JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
		putchar('\n');
	} else if (diff) {
		diff_print(diff, reading->rows, &terminal);
	}
	g_clear_pointer(&diff, diff_free);
	profile_free(before);
	profile_free(after);
	return !*error && output_close(stdout, NULL, error);
}

static int diff_main(int argc, char **argv)
{
	g_auto(Reading) reading = READING_DEFAULTS;
	g_autofree char *format = NULL;
	g_autoptr(GError) error = NULL;
	gboolean by_total = false;
	const GOptionEntry own[] = {
		{ "total", 0, 0, G_OPTION_ARG_NONE, &by_total,
		  "Compare total time, not self time" },
		{ "format", 'f', 0, G_OPTION_ARG_FILENAME, &format, "text or json", "FORMAT" },
		{ NULL },
	};
	g_autofree GOptionEntry *entries = reading_entries(&reading, own);

	if (!command_parse(&argc, argv, "diff BEFORE AFTER",
			   "Compares each function's CPU time for each second of two runs.",
			   examples, entries, NULL))
		return EXIT_USAGE;

	bool as_json = !g_strcmp0(format, "json");

	if (argc != 3)
		return command_fail(EXIT_USAGE,
				    "diff takes two recordings: collect diff BEFORE AFTER");
	if (format && !as_json && !g_str_equal(format, "text"))
		return command_fail(EXIT_USAGE, "'%s' is not a format of diff; choose text or json",
				    format);
	if (!reading_check(&reading, &error))
		return command_fail(EXIT_USAGE, "%s", error->message);
	if (!diff_run(&reading, argv + 1, by_total, as_json, &error))
		return command_fail(EXIT_UNUSABLE_INPUT, "%s", error->message);
	return 0;
}

COMMAND(diff, "show what grew and what shrank between two profiles", diff_main);
