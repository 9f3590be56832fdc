/* Subcommands, their options and their way of failing. */
#pragma once

#include "core/base.h"

enum exit_status {
	EXIT_UNUSABLE_INPUT = 1,
	EXIT_USAGE = 2,
	EXIT_RECORDER_FAILED = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

struct command {
	const char *name;
	const char *summary;               /* one line for --help */
	int (*run)(int argc, char **argv); /* argv[0] is the subcommand's name */
};

/* Adds a subcommand to the program whose commands/ folder holds the file. */
#define COMMAND(word, text, function)              \
	static const struct command command_##word \
		__attribute__((used, section("commands"), aligned(8))) = { #word, text, function }

/* Runs the subcommand that argv[1] names, or else `record`. */
int command_dispatch(const char *program, int argc, char **argv,
		     int (*record)(int argc, char **argv));

/* The subcommands and their summaries, for --help. The caller frees it. */
char *command_list(void);

/*
 * Takes the options out of argv, and handles --help. `usage` reads "explain [FILE...]". What
 * follows "--" goes to `*command` where that is not NULL, and else stays in argv. Returns false
 * after printing the mistake. Use G_OPTION_ARG_FILENAME for strings: it leaves bytes as they are.
 */
bool command_parse(int *argc, char **argv, const char *usage, const char *summary,
		   const char *examples, const GOptionEntry *entries, char ***command);

/* Prints "PROGRAM: message" to standard error as printable text, and returns `status`. */
int command_fail(int status, const char *format, ...) G_GNUC_PRINTF(2, 3);
