/* The report for a terminal: the verdict, the totals, then one view. */
#include "reports/exports/report.h"

static void verdict_print(const struct report *report, const struct terminal *terminal)
{
	g_auto(GStrv) lines = report_verdict_lines(report);

	for (char **line = lines; *line; line++)
		terminal_say(terminal, line == lines ? STYLE_STRONG : STYLE_PLAIN, "%s", *line);
	fputc('\n', terminal->stream);
}

static void emptiness_explain(const struct profile *profile, const struct terminal *terminal)
{
	if (profile->filtered)
		terminal_say(terminal, STYLE_PLAIN,
			     "The filter left out all %s samples; without it, --view threads shows "
			     "whose they are.",
			     figure_count(profile->filtered).text);
	else if (profile->tally.sampling.event)
		terminal_say(terminal, STYLE_PLAIN,
			     "Nothing ran long enough to be sampled; record for longer, or with a "
			     "higher --frequency.");
	else
		terminal_say(terminal, STYLE_PLAIN,
			     "This is not a profile; make one with: collect -- COMMAND");
}

static bool text_write(const struct report *report, GError **error)
{
	const struct report_options *options = &report->options;
	const char *function = options->view_options.function;
	struct profile *profile = report->profile;
	struct terminal terminal = terminal_of(report->stream);
	g_autofree char *filter = filter_describe(&profile->filter);
	g_autoptr(GPtrArray) chosen = NULL;

	if (function && profile->tally.samples) {
		chosen = neighbours_choose(profile, function, error);
		if (!chosen)
			return false;
	}
	if (explanation_is_notable(report->explanation))
		verdict_print(report, &terminal);
	if (filter)
		terminal_say(&terminal, STYLE_PLAIN, "%s", filter);
	tally_print(&profile->tally, &terminal);
	fputc('\n', report->stream);
	if (!profile->tally.samples)
		emptiness_explain(profile, &terminal);
	else if (chosen)
		neighbours_print(profile, chosen, options->view_options.limit, &terminal);
	else
		(options->view ?: views)->print(profile, &options->view_options, &terminal);
	return true;
}

const struct format text_format = { "text", ".txt", .write = text_write };
