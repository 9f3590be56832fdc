/* Feeds the profile, the verdict and a format from one pass over the events. */
#include "reports/exports/report.h"

#define VERDICT_WIDTH_MAX 100

const struct format *const formats[] = {
	&text_format,  &json_format, &folded_format, &pprof_format,
	&trace_format, &html_format, NULL,
};

struct report *report_new(const struct report_options *options, FILE *stream)
{
	const struct format *format = options->format;
	struct report *report = g_new0(struct report, 1);

	report->options = *options;
	report->options.with_arguments |= format == &text_format;
	report->stream = stream;
	report->profile = profile_new(&options->filter, format->timed);
	if (!format->no_verdict)
		report->explanation = explanation_new(&(struct explanation_options){
			.pid = options->filter.pid,
			.name = options->process_name,
			.hide_arguments = !report->options.with_arguments,
			.width = format == &text_format
					 ? MIN(terminal_of(stream).width, VERDICT_WIDTH_MAX)
					 : 0,
			.text_only = format != &json_format,
		});
	if (format->begin)
		report->state = format->begin(report);
	return report;
}

void report_free(struct report *report)
{
	if (report->state)
		report->options.format->end(report->state);
	if (report->explanation)
		explanation_free(report->explanation);
	profile_free(report->profile);
	g_free(report);
}

void report_add(void *context, const struct event *event)
{
	struct report *report = context;

	profile_add(report->profile, event);
	if (report->explanation)
		explanation_add(report->explanation, event);
	if (report->options.format->add && event->type != EVENT_SAMPLE)
		report->options.format->add(report, event);
}

bool report_write(struct report *report, GError **error)
{
	const struct report_options *options = &report->options;

	profile_resolve(report->profile, options->search_dirs,
			options->inlined || (options->view && options->view->needs_lines));
	profile_finish(report->profile);
	if (report->explanation)
		explanation_finish(report->explanation);
	return options->format->write(report, error);
}

char **report_verdict_lines(const struct report *report)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		g_error("out of memory");
	explanation_print(report->explanation, stream);
	fclose(stream);
	return g_strsplit(g_strchomp(text), "\n", -1);
}

char **report_summary_lines(const struct report *report)
{
	const struct profile *profile = report->profile;
	char *raw[] = {
		tally_describe(&profile->tally),
		filter_describe(&profile->filter),
		tally_describe_gaps(&profile->tally),
	};
	char **lines = g_new0(char *, G_N_ELEMENTS(raw) + 1);
	char **next = lines;

	for (size_t at = 0; at < G_N_ELEMENTS(raw); at++) {
		if (raw[at])
			*next++ = text_printable(raw[at]);
		g_free(raw[at]);
	}
	return lines;
}
