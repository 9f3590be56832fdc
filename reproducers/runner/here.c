/* Runs a plan on the running kernel, each reproducer by its method. */
#include "reproducers/runner/libexec.h"
#include "reproducers/runner/methods.h"
#include "reproducers/support/contract.h"

#include <sys/utsname.h>

static bool round_run(const struct round *round, struct matrix *matrix, GError **error)
{
	const struct plan *plan = round->plan;
	g_autoptr(GArray) launched = g_array_new(false, false, sizeof(struct entrant));
	g_autoptr(GArray) attached = g_array_new(false, false, sizeof(struct entrant));

	for (unsigned row = 0; row < matrix->rows; row++) {
		struct entrant entrant = { plan->reproducers->pdata[row],
					   matrix_at(matrix, row, 0) };
		bool held = entrant.reproducer->method == METHOD_ATTACH ||
			    entrant.reproducer->method == METHOD_CHECK;

		progress_show(entrant.reproducer->name);
		if (plan->together && reproducer_can_share(entrant.reproducer))
			g_array_append_val(held ? attached : launched, entrant);
		else if (!(held ? hold_many(round, &entrant, 1, error)
				: launch_one(round, &entrant, error)))
			return false;
	}
	progress_show("the reproducers that share a watcher");
	return (!launched->len ||
		launch_many(round, (void *)launched->data, launched->len, error)) &&
	       (!attached->len || hold_many(round, (void *)attached->data, attached->len, error));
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
