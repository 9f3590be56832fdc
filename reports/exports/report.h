/* One report of a stream of events, in any format. */
#pragma once

#include "reports/explanation.h"
#include "reports/profile/views.h"

struct report;

struct format {
	const char *name;
	const char *extension; /* of the files that get this format unless another is named */
	bool timed;            /* needs each sample's time */
	bool for_files;        /* and not for a terminal */
	bool no_verdict;
	/* For formats that show events: makes `report->state`, takes each event, and frees it. */
	void *(*begin)(const struct report *report);
	void (*add)(const struct report *report, const struct event *event);
	void (*end)(void *state);
	bool (*write)(const struct report *report, GError **error);
};

extern const struct format text_format, json_format, folded_format, pprof_format, trace_format,
	html_format;

/* Ends with NULL. */
extern const struct format *const formats[];

/* Beside `format`, all may be zero. */
struct report_options {
	const struct format *format;
	struct filter filter;
	const char *process_name; /* limits the verdict, as the filter's pid does */
	bool with_arguments;      /* which only the text format shows without it */
	bool inlined;
	const char *const *search_dirs;
	const struct view *view;
	struct view_options view_options;
};

/* What formats read. */
struct report {
	struct report_options options;
	FILE *stream;
	struct profile *profile;
	struct explanation *explanation; /* NULL for a format with no verdict */
	void *state;
};

/*
 * As output_open, but it refuses to replace a recording or one of `inputs` (a NULL-terminated
 * list, or NULL), and to send a format that is for files to a terminal.
 */
FILE *report_output_open(const struct format *format, const char *path, const char *const *inputs,
			 GError **error);

/* Writes nothing to `stream` before the first event, and never closes it. */
struct report *report_new(const struct report_options *options, FILE *stream);
void report_free(struct report *report);

/* An event sink's function, with the report as its context. Give it events and samples. */
void report_add(void *context, const struct event *event);

/* Call once, after the last event. Failed writes are left for the stream's closer to find. */
bool report_write(struct report *report, GError **error);

/* For formats: what `sigwatch explain` prints, as lines. The caller frees them. */
char **report_verdict_lines(const struct report *report);

/* For formats: the totals, the filter and the gaps as printable lines. The caller frees them. */
char **report_summary_lines(const struct report *report);
