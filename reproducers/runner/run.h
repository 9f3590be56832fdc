/* One supervised command in a folder of its own. */
#pragma once

#include "core/base.h"

struct run {
	char *folder;
	pid_t supervisor;

	/* Set by run_collect. */
	char *output;
	bool ended; /* within its time limit */
	int status;
};

/* Makes the folder `name` in `parent`. */
void run_init(struct run *run, const char *parent, const char *name);

/* Ends what still runs. The folder goes with its parent. */
void run_clear(struct run *run);

#define auto_run __attribute__((cleanup(run_clear))) struct run

/* Adds the words that come before the command. It runs in `directory`, or with NULL its folder. */
void run_words_add(const struct run *run, GStrvBuilder *words, uint64_t limit_ns,
		   const char *directory);

/* `kept` is a descriptor for the command to inherit, or 0. */
bool run_start(struct run *run, GStrvBuilder *words, int kept, GError **error);

/* Waits for the supervisor if we started it, and reads what it left. Fails if we are interrupted.
 */
bool run_collect(struct run *run, GError **error);

/* Waits until the command has printed a line or ended. */
void run_await_line(const struct run *run);

/* The rest of the output's first line that starts with `note`, or NULL. Interned. */
const char *run_note(const struct run *run, const char *note);

/* The output's last lines. */
const char *run_tail(const struct run *run);

/* The caller frees it. */
char *run_path(const struct run *run, const char *file);

/* Removes a folder and all that it holds. */
void folder_remove(const char *path);
