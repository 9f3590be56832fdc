/* The command line and the console that both recorders share. */
#pragma once

#include "sigwatch/watch/watch.h"

struct recorder_options {
	struct watch_options watch; /* the caller presets `need` and may change it after parsing */
	bool quiet;
	bool output_given;
};

/* The file that recorders write, and readers read, when none is named. */
#define DEFAULT_RECORDING "sigwatch.swr"

/*
 * Reads the options that choose targets, output, duration, back end, depth and search folders,
 * along with the program's `own`. Returns false after printing the mistake.
 */
bool recorder_options_parse(struct recorder_options *options, int argc, char **argv,
			    const char *summary, const char *examples, const GOptionEntry *own);

/*
 * Queues text for standard error without ever blocking: a stalled terminal must not stall the
 * recording. Text that does not fit the queue is dropped, and the drop is reported.
 */
void console_print(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same for standard output, which is ours only when nothing was launched. */
void console_output(const char *text);

/* Waits, for a short while at most, until the queue is written. watch_exit does this too. */
void console_flush(void);
