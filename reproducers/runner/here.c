/* Runs reproducers on the running kernel, each by its method, and has them judged. */
#include "reproducers/runner/plan.h"

#include "reproducers/runner/child.h"
#include "reproducers/runner/conclude.h"
#include "reproducers/runner/libexec.h"
#include "reproducers/support/contract.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Enough to overlap the reproducers that must wait, and too few to starve the watcher. */
#define TOGETHER_WIDTH 3

static void program_words_add(const struct reproducer *reproducer, GStrvBuilder *words)
{
	g_auto(GStrv) parts = g_strsplit(reproducer->name, ".", 2);
	g_autofree char *program = g_build_filename(libexec_folder(NULL), parts[0], NULL);

	if (reproducer->command)
		g_strv_builder_addv(words, (const char **)reproducer->command);
	else
		g_strv_builder_add_many(words, program, parts[1], NULL);
}

static void watcher_words_add(const struct plan *plan, const char *backend, const struct run *run,
			      GStrvBuilder *words)
{
	g_autofree char *evidence = run_path(run, FILE_EVIDENCE);

	g_strv_builder_add_many(words, own_executable(), "--output", evidence, NULL);
	if (backend ?: plan->backend)
		g_strv_builder_add_many(words, "--backend", backend ?: plan->backend, NULL);
	if (plan->depth)
		g_strv_builder_add_many(words, "--depth", plan->depth, NULL);
}

static bool plain_run(const struct round *round, const struct reproducer *reproducer,
		      struct result *result, GError **error)
{
	bool watched = reproducer->method == METHOD_LAUNCH || reproducer->command;
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	struct testimony testimony = { 0 };
	auto_run run;

	run_init(&run, round->scratch, reproducer->name);
	run_words_add(&run, words, round->plan->limit_ns, reproducer->command ? "." : NULL);
	if (watched) {
		watcher_words_add(round->plan, reproducer->backend, &run, words);
		g_strv_builder_add_many(words, "--quiet", "--", NULL);
	}
	program_words_add(reproducer, words);
	if (!run_start(&run, words, 0, error) || !run_collect(&run, error))
		return false;
	if (reproducer->method != METHOD_OBSERVE &&
	    !testimony_take(&testimony, round, &run, reproducer->name, error))
		return false;
	conclude(round, reproducer, &run, &testimony, result);
	testimony_clear(&testimony);
	return true;
}

/* Returns the victim's pid once it is waiting for us, or 0 if it never gets that far. */
static pid_t victim_await(int socket)
{
	pid_t victim = 0;

	if (!interruptible_poll(&(struct pollfd){ socket, POLLIN }, 1, UINT64_MAX) ||
	    read(socket, &victim, sizeof(victim)) != sizeof(victim))
		return 0;
	return victim;
}

/* Returns once the victim may go on. */
static bool victim_examine(const struct round *round, const struct reproducer *reproducer,
			   pid_t victim, struct run *watcher, struct testimony *testimony,
			   GError **error)
{
	g_autofree char *pid = g_strdup_printf("--pid=%d", victim);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	if (reproducer->method == METHOD_CHECK) {
		testimony_ask(testimony, "check", pid);
		return true;
	}
	run_words_add(watcher, words, round->plan->limit_ns, NULL);
	watcher_words_add(round->plan, reproducer->backend, watcher, words);
	g_strv_builder_add(words, pid);
	if (!run_start(watcher, words, 0, error))
		return false;
	/* A recorder prints its first line once it is recording. */
	run_await_line(watcher);
	return true;
}

static bool held_run(const struct round *round, const struct reproducer *reproducer,
		     struct result *result, GError **error)
{
	__attribute__((cleanup(testimony_clear))) struct testimony testimony = { 0 };
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail_errno(error, "can't start %s", reproducer->name);

	g_autofree char *number = g_strdup_printf("%d", ends[1]);
	auto_close int hold = ends[0];
	auto_run run;
	auto_run watcher;

	run_init(&run, round->scratch, reproducer->name);
	run_init(&watcher, run.folder, "watcher");
	run_words_add(&run, words, round->plan->limit_ns, NULL);
	program_words_add(reproducer, words);
	g_setenv(ENVIRONMENT_HOLD, number, true);

	bool started = run_start(&run, words, ends[1], error);

	g_unsetenv(ENVIRONMENT_HOLD);
	close(ends[1]);

	pid_t victim = started ? victim_await(hold) : 0;

	if (!started ||
	    (victim && !victim_examine(round, reproducer, victim, &watcher, &testimony, error)))
		return false;
	send(hold, "", 1, MSG_NOSIGNAL);
	if (!run_collect(&run, error) || !run_collect(&watcher, error))
		return false;
	if (reproducer->method == METHOD_ATTACH &&
	    !testimony_take(&testimony, round, &watcher, reproducer->name, error))
		return false;
	conclude(round, reproducer, &run, &testimony, result);
	return true;
}

static GStrvBuilder *batch_words(const struct round *round, const struct run *watcher)
{
	const struct plan *plan = round->plan;
	g_autofree char *batch = g_build_filename(libexec_folder(NULL), "batch", NULL);
	GStrvBuilder *words = g_strv_builder_new();

	run_words_add(watcher, words, plan_batch_limit(plan), NULL);
	watcher_words_add(plan, NULL, watcher, words);
	g_strv_builder_add_many(words, "--quiet", "--", batch, G_STRINGIFY(TOGETHER_WIDTH), NULL);
	/* The slowest are last in the catalogue, and should start first. */
	for (unsigned row = plan->reproducers->len; row--;) {
		const struct reproducer *reproducer = plan->reproducers->pdata[row];

		if (!reproducer_can_share(reproducer))
			continue;

		auto_run run;

		run_init(&run, round->scratch, reproducer->name);
		run_words_add(&run, words, plan->limit_ns, NULL);
		program_words_add(reproducer, words);
		g_strv_builder_add(words, ";");
	}
	return words;
}

static bool batch_run(const struct round *round, struct matrix *matrix, GError **error)
{
	__attribute__((cleanup(testimony_clear))) struct testimony testimony = { 0 };
	auto_run watcher;

	progress_show("reproducers under one watcher");
	run_init(&watcher, round->scratch, "together");

	g_autoptr(GStrvBuilder) words = batch_words(round, &watcher);

	if (!run_start(&watcher, words, 0, error) || !run_collect(&watcher, error) ||
	    !testimony_take(&testimony, round, &watcher, "together", error))
		return false;
	for (unsigned row = 0; row < matrix->rows; row++) {
		const struct reproducer *reproducer = round->plan->reproducers->pdata[row];

		if (!reproducer_can_share(reproducer))
			continue;

		auto_run run;

		run_init(&run, round->scratch, reproducer->name);
		run_collect(&run, NULL);
		conclude(round, reproducer, &run, &testimony, matrix_at(matrix, row, 0));
	}
	return true;
}

static bool round_run(const struct round *round, struct matrix *matrix, GError **error)
{
	const struct plan *plan = round->plan;
	bool batch_wanted = false;

	for (unsigned row = 0; row < matrix->rows; row++) {
		const struct reproducer *reproducer = plan->reproducers->pdata[row];
		bool held =
			reproducer->method == METHOD_ATTACH || reproducer->method == METHOD_CHECK;

		if (plan->together && reproducer_can_share(reproducer)) {
			batch_wanted = true;
			continue;
		}
		progress_show(reproducer->name);
		if (!(held ? held_run : plain_run)(round, reproducer, matrix_at(matrix, row, 0),
						   error))
			return false;
	}
	return !batch_wanted || batch_run(round, matrix, error);
}

bool plan_run_here(const struct plan *plan, struct matrix *matrix, GError **error)
{
	g_autofree char *programs = g_path_get_dirname(own_executable());
	struct utsname system;
	bool going = true;

	uname(&system);
	matrix_name_kernel(matrix, 0, system.release);
	g_setenv(ENVIRONMENT_PROGRAMS, programs, true);
	for (int number = 1; going && number <= plan->repeat; number++) {
		g_autofree char *made = g_dir_make_tmp("sigwatch-reproduce-XXXXXX", error);

		if (!made)
			return false;

		g_autofree char *scratch = g_canonicalize_filename(made, NULL);
		g_autofree char *keep = plan->keep ? round_folder(plan->keep, number) : NULL;

		going = round_run(&(struct round){ plan, scratch, keep }, matrix, error);
		folder_remove(scratch);
	}
	return going;
}
