/* Runs reproducers from their start, under the watcher or on their own. */
#include "reproducers/runner/methods.h"

#include "reproducers/runner/libexec.h"
#include "reproducers/support/contract.h"

/* Enough to overlap the reproducers that must wait, and too few to starve the watcher. */
#define BATCH_WIDTH "3"

void program_words_add(const struct reproducer *reproducer, GStrvBuilder *words)
{
	g_auto(GStrv) parts = g_strsplit(reproducer->name, ".", 2);
	g_autofree char *program = g_build_filename(libexec_folder(NULL), parts[0], NULL);

	if (reproducer->command)
		g_strv_builder_addv(words, (const char **)reproducer->command);
	else
		g_strv_builder_add_many(words, program, parts[1], NULL);
}

void watcher_words_add(const struct plan *plan, const char *backend, const struct run *run,
		       GStrvBuilder *words)
{
	g_autofree char *evidence = run_path(run, FILE_EVIDENCE);

	g_strv_builder_add_many(words, own_executable(), "--output", evidence, NULL);
	if (backend ?: plan->backend)
		g_strv_builder_add_many(words, "--backend", backend ?: plan->backend, NULL);
	if (plan->depth)
		g_strv_builder_add_many(words, "--depth", plan->depth, NULL);
}

bool launch_one(const struct round *round, const struct entrant *entrant, GError **error)
{
	const struct reproducer *reproducer = entrant->reproducer;
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	auto_testimony testimony = { 0 };
	auto_run run;

	run_init(&run, round->scratch, reproducer->name);
	run_words_add(&run, words, round->plan->limit_ns, reproducer->command ? "." : NULL);
	if (reproducer->method == METHOD_LAUNCH || reproducer->command) {
		watcher_words_add(round->plan, reproducer->backend, &run, words);
		g_strv_builder_add_many(words, "--quiet", "--", NULL);
	}
	program_words_add(reproducer, words);
	if (!run_start(&run, words, 0, error) || !run_collect(&run, error))
		return false;
	if (reproducer->method != METHOD_OBSERVE &&
	    !testimony_take(&testimony, round, &run, reproducer->name, error))
		return false;
	conclude(round, reproducer, &run, &testimony, entrant->result);
	return true;
}

static void batch_words_add(const struct round *round, const struct entrant *entrants, size_t count,
			    GStrvBuilder *words)
{
	g_autofree char *batch = g_build_filename(libexec_folder(NULL), "batch", NULL);

	g_strv_builder_add_many(words, "--quiet", "--", batch, BATCH_WIDTH, NULL);
	/* The slowest are last in the catalogue, and should start first. */
	while (count--) {
		auto_run run;

		run_init(&run, round->scratch, entrants[count].reproducer->name);
		run_words_add(&run, words, round->plan->limit_ns, NULL);
		program_words_add(entrants[count].reproducer, words);
		g_strv_builder_add(words, ";");
	}
}

bool launch_many(const struct round *round, const struct entrant *entrants, size_t count,
		 GError **error)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	auto_testimony testimony = { 0 };
	auto_run watcher;

	run_init(&watcher, round->scratch, NAME_LAUNCHED);
	run_words_add(&watcher, words, plan_batch_limit(round->plan), NULL);
	watcher_words_add(round->plan, NULL, &watcher, words);
	batch_words_add(round, entrants, count, words);
	if (!run_start(&watcher, words, 0, error) || !run_collect(&watcher, error) ||
	    !testimony_take(&testimony, round, &watcher, NAME_LAUNCHED, error))
		return false;
	for (size_t at = 0; at < count; at++) {
		auto_run run;

		run_init(&run, round->scratch, entrants[at].reproducer->name);
		run_collect(&run, NULL);
		conclude(round, entrants[at].reproducer, &run, &testimony, entrants[at].result);
	}
	return true;
}
