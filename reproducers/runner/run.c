/* Starts helpers/supervise.c, and reads what it leaves. */
#include "reproducers/runner/run.h"

#include "reproducers/runner/child.h"
#include "reproducers/runner/keep.h"
#include "reproducers/runner/libexec.h"
#include "reproducers/support/contract.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUTPUT_KEPT 65536
#define TAIL_LINES 12

void run_init(struct run *run, const char *parent, const char *name)
{
	*run = (struct run){ .folder = g_build_filename(parent, name, NULL) };
	mkdir(run->folder, 0700);
}

void run_clear(struct run *run)
{
	if (run->supervisor > 0) {
		kill(run->supervisor, SIGTERM);
		child_wait(run->supervisor);
	}
	g_free(run->folder);
	g_free(run->output);
}

char *run_path(const struct run *run, const char *file)
{
	return g_build_filename(run->folder, file, NULL);
}

void run_words_add(const struct run *run, GStrvBuilder *words, uint64_t limit_ns,
		   const char *directory)
{
	g_autofree char *supervise = g_build_filename(libexec_folder(NULL), "supervise", NULL);
	g_autofree char *seconds = g_strdup_printf("%.3f", (double)limit_ns / NS_PER_S);

	g_strv_builder_add_many(words, supervise, seconds, run->folder, directory ?: run->folder,
				NULL);
}

bool run_start(struct run *run, GStrvBuilder *words, int kept, GError **error)
{
	g_auto(GStrv) command = g_strv_builder_end(words);
	struct child_options options = {
		.errors = STDERR_FILENO,
		.kept = (int[]){ kept, 0 },
		.death_signo = SIGTERM,
	};

	run->supervisor = child_start((const char **)command, &options, error);
	return run->supervisor > 0;
}

/* At most the last OUTPUT_KEPT bytes, with any NUL made a space. */
static char *file_end_read(const struct run *run, const char *name)
{
	g_autofree char *path = run_path(run, name);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *text = g_malloc0(OUTPUT_KEPT + 1);

	if (fd < 0)
		return text;

	off_t size = lseek(fd, 0, SEEK_END);

	for (ssize_t at = pread(fd, text, OUTPUT_KEPT, MAX(size - OUTPUT_KEPT, 0)); at-- > 0;)
		text[at] = text[at] ?: ' ';
	return text;
}

static bool supervisor_ended(const struct run *run)
{
	siginfo_t child = { 0 };

	return waitid(P_PID, run->supervisor, &child, WEXITED | WNOHANG | WNOWAIT) || child.si_pid;
}

void run_await_line(const struct run *run)
{
	while (!interruption_signal() && !supervisor_ended(run)) {
		g_autofree char *output = file_end_read(run, FILE_OUTPUT);

		if (strchr(output, '\n'))
			return;
		g_usleep(5000);
	}
}

bool run_collect(struct run *run, GError **error)
{
	if (run->supervisor > 0 && !interruptible_wait(run->supervisor))
		return fail(error, EINTR, "interrupted");
	run->supervisor = 0;

	g_autofree char *status = file_end_read(run, FILE_STATUS);

	run->output = file_end_read(run, FILE_OUTPUT);
	run->ended = g_ascii_isdigit(*status);
	run->status = (int)strtol(status, NULL, 10);
	return true;
}

const char *run_note(const struct run *run, const char *note)
{
	g_auto(GStrv) lines = g_strsplit(run->output, "\n", -1);

	for (char **line = lines; *line; line++)
		if (g_str_has_prefix(*line, note))
			return string_intern(*line + strlen(note));
	return NULL;
}

const char *run_tail(const struct run *run)
{
	return *run->output ? last_lines(run->output, TAIL_LINES) : NULL;
}

static int entry_remove(const char *path, const struct stat *file, int kind, struct FTW *place)
{
	remove(path);
	return 0;
}

void folder_remove(const char *path)
{
	nftw(path, entry_remove, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
