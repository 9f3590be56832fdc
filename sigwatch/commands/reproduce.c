/* `sigwatch reproduce`: runs reproducers here or in guests, and ends as `git bisect run` wants. */
#include "core/command.h"
#include "core/files.h"
#include "reproducers/runner/baseline.h"
#include "reproducers/runner/child.h"
#include "reproducers/runner/libexec.h"
#include "reproducers/runner/plan.h"
#include "reproducers/runner/table.h"

#include <errno.h>
#include <signal.h>

#define EXIT_CHANGED 1
#define EXIT_UNTESTABLE 125

/* What results call the user's own reproducer. */
#define OWN_NAME "command"

static const char summary[] =
	"Runs reproducers under the watcher and checks the verdicts, on this kernel or on others.\n"
	"NAME is a reproducer, a glob, a cause or finding, or one of causes, findings, "
	"behaviours.\n"
	"Exits 0 if all is as expected (or as in the baseline), 1 if not, 125 if it can't test.";

static const char examples[] =
	"  sigwatch reproduce --list\n"
	"  sigwatch reproduce sigio-after-exec --keep recordings\n"
	"  sigwatch reproduce behaviours --kernel old.deb --kernel arch/x86/boot/bzImage\n"
	"  sigwatch reproduce cpu-timer-thread --kernel good/bzImage --save good.json\n"
	"  sigwatch reproduce --kernel arch/x86/boot/bzImage --baseline good.json\n"
	"  sigwatch reproduce --kernel bzImage --repeat 20 -- ./my-reproducer\n";

static struct plan plan = { .repeat = 1 };
static char **kernels, *timeout, *save_path, *baseline_path;
static gboolean list, json, tap, together, emulate;

static const GOptionEntry entries[] = {
	{ "list", 'l', 0, G_OPTION_ARG_NONE, &list, "Describe the reproducers, and run none" },
	{ "kernel", 'k', 0, G_OPTION_ARG_FILENAME_ARRAY, &kernels,
	  "Boot a vmlinuz, bzImage or Debian package in QEMU; repeatable", "FILE" },
	{ "backend", 0, 0, G_OPTION_ARG_FILENAME, &plan.backend, "The watcher's back ends",
	  "LIST" },
	{ "depth", 0, 0, G_OPTION_ARG_FILENAME, &plan.depth, "The watcher's depth", "light|full" },
	{ "repeat", 'n', 0, G_OPTION_ARG_INT, &plan.repeat, "Run each N times, and give rates",
	  "N" },
	{ "timeout", 0, 0, G_OPTION_ARG_FILENAME, &timeout, "The limit for each run (30s)",
	  "TIME" },
	{ "together", 0, 0, G_OPTION_ARG_NONE, &together,
	  "Share one watcher, as guests always do" },
	{ "keep", 0, 0, G_OPTION_ARG_FILENAME, &plan.keep, "Keep the recordings here", "FOLDER" },
	{ "save", 0, 0, G_OPTION_ARG_FILENAME, &save_path, "Save the results as a baseline",
	  "FILE" },
	{ "baseline", 0, 0, G_OPTION_ARG_FILENAME, &baseline_path, "Compare with a saved run",
	  "FILE" },
	{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON" },
	{ "tap", 0, 0, G_OPTION_ARG_NONE, &tap, "Print TAP" },
	{ "with", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &plan.with,
	  "Copy a program, file or folder into guests; repeatable", "NAME" },
	{ "append", 0, 0, G_OPTION_ARG_FILENAME, &plan.kernel_arguments,
	  "Add to the guests' kernel command line", "TEXT" },
	{ "no-kvm", 0, 0, G_OPTION_ARG_NONE, &emulate, "Emulate guests even where KVM is offered" },
	{ NULL },
};

static bool options_check(GError **error)
{
	plan.together = together;
	plan.emulate = emulate;
	if (json && tap)
		return fail(error, EINVAL, "choose one of --json and --tap");
	if (plan.repeat < 1 || plan.repeat > REPEAT_MAX)
		return fail(error, EINVAL, "--repeat takes a number from 1 to %d", REPEAT_MAX);
	if (plan.depth && !g_regex_match_simple("^(light|full)$", plan.depth, 0, 0))
		return fail(error, EINVAL, "--depth is light or full, not '%s'", plan.depth);
	if (plan.backend &&
	    !g_regex_match_simple("^(auto|(bpf|ptrace|audit)(,(?2))*)$", plan.backend, 0, 0))
		return fail(error, EINVAL,
			    "--backend is auto or a list of bpf, ptrace and audit, not '%s'",
			    plan.backend);
	if (!kernels && (plan.with || plan.kernel_arguments || emulate))
		return fail(error, EINVAL,
			    "--with, --append and --no-kvm are for guests; add --kernel");
	if (!duration_parse(timeout ?: "30s", &plan.limit_ns, error))
		return false;
	return (plan.limit_ns >= NS_PER_MS && plan.limit_ns <= 86400 * NS_PER_S) ||
	       fail(error, EINVAL, "--timeout takes a time from 1ms to 24h");
}

static bool command_choose(char **names, char **command, GError **error)
{
	static struct reproducer own = { OWN_NAME, .method = METHOD_COMMAND };
	g_autofree char *program = g_find_program_in_path(*command);

	if (*names || list)
		return fail(error, EINVAL,
			    "give either a command after -- or the catalogue's names, not both");
	if (!program)
		return fail(error, ENOENT, "can't run %s: no such executable", *command);
	own.command = (const char **)command;
	plan.reproducers = g_ptr_array_new();
	g_ptr_array_add(plan.reproducers, &own);
	return true;
}

/* Without names, a baseline says what to run. */
static bool reproducers_choose(char **names, json_t *baseline, GError **error)
{
	g_autoptr(GStrvBuilder) patterns = g_strv_builder_new();
	json_t *entry;
	size_t at;

	if (!*names && !g_strcmp0(json_text(json_array_get(baseline, 0), "name"), OWN_NAME))
		return fail(error, EINVAL,
			    "%s is the baseline of a command; give it again after --",
			    baseline_path);
	g_strv_builder_addv(patterns, (const char **)names);
	json_array_foreach (*names ? NULL : baseline, at, entry)
		g_strv_builder_add(patterns, json_text(entry, "name"));
	if (!*names && !baseline)
		g_strv_builder_add(patterns, "*");
	for (const struct reproducer *racy = behaviour_reproducers; list && !*names && racy->name;
	     racy++)
		g_strv_builder_add(patterns, racy->name);

	g_auto(GStrv) words = g_strv_builder_end(patterns);

	plan.reproducers = catalogue_select((const char **)words, error);
	return plan.reproducers;
}

static bool matrix_fill(struct matrix *matrix, GError **error)
{
	bool filled = libexec_folder(error) && (kernels || plan_run_here(&plan, matrix, error));

	for (unsigned column = 0; filled && kernels && kernels[column]; column++)
		filled = plan_run_in_guest(&plan, kernels[column], matrix, column, error);
	progress_show(NULL);
	return filled;
}

static bool matrix_write(const struct matrix *matrix, const char *path, bool as_json,
			 GError **error)
{
	g_autoptr(json_t) document = matrix_json(matrix);
	FILE *stream = output_open(path, error);

	if (!stream)
		return false;
	if (as_json) {
		json_dumpf(document, stream, JSON_INDENT(2));
		fputc('\n', stream);
	} else {
		(tap ? matrix_print_tap : matrix_print)(matrix, stream);
	}
	return output_close(stream, path, error);
}

/* A change anywhere decides. Short of one, "same" needs every kernel tested as the baseline was. */
static int exit_status(const struct matrix *matrix)
{
	int status = 0;

	for (unsigned column = 0; column < matrix->columns; column++) {
		bool tested = false;

		for (unsigned row = 0; row < matrix->rows; row++) {
			const struct result *result = matrix_at(matrix, row, column);

			if (baseline_path ? result->comparison == CHANGED
					  : result->worst.status == STATUS_FAIL)
				return EXIT_CHANGED;
			if (baseline_path
				    ? result->before && !result->comparison
				    : g_str_equal(result->worst.observed, OBSERVED_NO_WATCHER))
				status = EXIT_UNTESTABLE;
			tested |= baseline_path ? result->comparison == SAME
						: result->worst.status == STATUS_PASS;
		}
		if (!tested)
			status = EXIT_UNTESTABLE;
	}
	return status;
}

static int plan_run(json_t *baseline)
{
	__attribute__((cleanup(matrix_clear))) struct matrix matrix;
	g_autoptr(GError) error = NULL;

	matrix_init(&matrix, plan.reproducers, kernels ? g_strv_length(kernels) : 1);
	interruption_arm();

	bool filled = matrix_fill(&matrix, &error);

	interruption_disarm();
	if (filled && baseline)
		baseline_compare(baseline, &matrix);
	if (!filled || !matrix_write(&matrix, NULL, json, &error) ||
	    (save_path && !matrix_write(&matrix, save_path, true, &error)))
		return command_fail(EXIT_UNTESTABLE, "%s", error->message);

	int status = exit_status(&matrix);

	if (status == EXIT_UNTESTABLE)
		command_fail(status, baseline ? "not all that the baseline tested could be compared"
					      : "a kernel could not be tested");
	return status;
}

static int reproduce(int argc, char **argv)
{
	g_autoptr(json_t) baseline = NULL;
	g_autoptr(GError) error = NULL;
	char **command;

	if (!command_parse(&argc, argv, "reproduce [NAME...] [-- CMD [ARG...]]", summary, examples,
			   entries, &command))
		return EXIT_USAGE;
	if (!options_check(&error))
		return command_fail(EXIT_USAGE, "%s", error->message);
	if (baseline_path)
		baseline = baseline_load(baseline_path, &error);
	if (error)
		return command_fail(EXIT_UNTESTABLE, "%s", error->message);
	if (!(command ? command_choose(argv + 1, command, &error)
		      : reproducers_choose(argv + 1, baseline, &error)))
		return command_fail(EXIT_USAGE, "%s", error->message);
	if (!list)
		return plan_run(baseline);
	(json ? catalogue_print_json : catalogue_print)(plan.reproducers, stdout);
	return 0;
}

COMMAND(reproduce, "run reproducers of every cause, on this kernel or others", reproduce);
