/* Runs reproducers on another kernel: each job in the guest is `sigwatch reproduce` again. */
#include "reproducers/runner/plan.h"

#include "reproducers/guest/guest.h"
#include "reproducers/guest/protocol.h"
#include "reproducers/runner/libexec.h"

#include <unistd.h>

/* A boot takes seconds, but many more on a busy host or with a debugging kernel. */
#define BOOT_LIMIT_NS (60 * NS_PER_S)

/* The row of a job that runs all the reproducers that can share a watcher. */
#define ROW_SHARED (-1)

struct visit {
	const struct plan *plan;
	struct guest guest;
	struct result *column;
	char *keep; /* for this kernel's recordings, or NULL */
};

struct task {
	int row;
	int round;
};

static const struct reproducer *row_reproducer(const struct visit *visit, unsigned row)
{
	return visit->plan->reproducers->pdata[row];
}

static bool task_covers(const struct visit *visit, const struct task *task, unsigned row)
{
	return task->row == ROW_SHARED ? reproducer_can_share(row_reproducer(visit, row))
				       : task->row == (int)row;
}

static bool extra_add(struct initramfs *image, const char *name, GError **error)
{
	bool data = g_file_test(name, G_FILE_TEST_IS_DIR) ||
		    (g_file_test(name, G_FILE_TEST_EXISTS) && !strstr(name, ".so") &&
		     access(name, X_OK));
	g_autofree char *path =
		access(name, F_OK) ? g_strdup(name) : g_canonicalize_filename(name, NULL);

	return data ? initramfs_add_files(image, path, NULL, error)
		    : initramfs_add_program(image, path, error);
}

static bool is_own_file(const char *argument)
{
	g_autofree char *path = g_canonicalize_filename(argument, NULL);

	return g_file_test(path, G_FILE_TEST_IS_REGULAR) && !g_str_has_prefix(path, "/proc/") &&
	       !g_str_has_prefix(path, "/sys/") && !g_str_has_prefix(path, "/dev/");
}

static bool command_add(struct initramfs *image, const char *const *command, GError **error)
{
	g_autofree char *busybox = g_find_program_in_path("busybox");

	for (const char *const *word = command + 1; *word; word++)
		if (is_own_file(*word) && !extra_add(image, *word, error))
			return false;
	return initramfs_add_folder(image, ".", error) &&
	       initramfs_add_program(image, *command, error) &&
	       initramfs_add_program(image, "/bin/sh", error) &&
	       (!busybox || initramfs_add_busybox(image, error));
}

static bool image_fill(struct initramfs *image, const struct plan *plan, GError **error)
{
	const struct reproducer *first = plan->reproducers->pdata[0];
	g_autofree char *programs = g_path_get_dirname(own_executable());
	g_autofree char *collect = g_build_filename(programs, "collect", NULL);

	for (const char *const *name = plan->with; name && *name; name++)
		if (!extra_add(image, *name, error))
			return false;
	return initramfs_add_program(image, own_executable(), error) &&
	       initramfs_add_program(image, collect, error) &&
	       initramfs_add_files(image, libexec_folder(NULL), NULL, error) &&
	       (!first->command || command_add(image, first->command, error));
}

static struct guest_job *job_make(const struct visit *visit, const struct task *task)
{
	const struct plan *plan = visit->plan;
	const char *const *command = row_reproducer(visit, 0)->command;
	g_autofree char *limit = g_strdup_printf("%.3f", (double)plan->limit_ns / NS_PER_S);
	g_autofree char *directory = command ? getcwd(NULL, 0) : g_strdup("/");
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	bool shared = task->row == ROW_SHARED;

	g_strv_builder_add_many(words, own_executable(), "reproduce", "--json", "--timeout", limit,
				shared ? "--together" : NULL, NULL);
	if (plan->backend)
		g_strv_builder_add_many(words, "--backend", plan->backend, NULL);
	if (plan->depth)
		g_strv_builder_add_many(words, "--depth", plan->depth, NULL);
	if (plan->keep)
		g_strv_builder_add_many(words, "--keep", GUEST_WORK, NULL);
	if (command) {
		g_strv_builder_add(words, "--");
		g_strv_builder_addv(words, (const char **)command);
	}
	for (unsigned row = 0; !command && row < plan->reproducers->len; row++)
		if (task_covers(visit, task, row))
			g_strv_builder_add(words, row_reproducer(visit, row)->name);

	g_auto(GStrv) arguments = g_strv_builder_end(words);

	/* The guest enforces the limit itself. This one is for when it no longer can. */
	return guest_job_new(directory, (const char **)arguments,
			     (shared ? plan_batch_limit(plan) : plan->limit_ns) +
				     plan->limit_ns / 2 + 5 * NS_PER_S);
}

static struct outcome outcome_missing(const struct guest_job *job)
{
	if (job->outcome == JOB_FINISHED)
		return (struct outcome){ STATUS_SKIP, .detail = "sigwatch can't run on this kernel",
					 .log = job->errors->str };
	return (struct outcome){ job->outcome == JOB_NOT_BOOTED ? STATUS_SKIP : STATUS_FAIL,
				 .observed = job_outcome_name(job->outcome), .log = job->console };
}

static bool job_record(const struct visit *visit, const struct task *task,
		       const struct guest_job *job, GError **error)
{
	g_autoptr(json_t) answer = json_loads(job->output->str, 0, NULL);
	g_autofree char *keep = visit->keep ? round_folder(visit->keep, task->round) : NULL;
	size_t next = 0;

	for (unsigned row = 0; row < visit->plan->reproducers->len; row++) {
		if (!task_covers(visit, task, row))
			continue;

		json_t *entry = json_array_get(json_object_get(answer, "results"), next++);
		struct outcome outcome = entry ? outcome_from_json(entry) : outcome_missing(job);
		g_autofree char *name =
			outcome.recording ? g_path_get_basename(outcome.recording) : NULL;
		g_autofree char *kept = keep && name ? g_build_filename(keep, name, NULL) : NULL;

		outcome.recording = kept;
		if (!entry && task->row == ROW_SHARED && outcome.status == STATUS_FAIL)
			outcome.detail =
				"it shared that run with others, and none of them did this alone";
		result_add(&visit->column[row], &outcome);
	}
	return !keep || guest_job_save_files(job, keep, error);
}

static GArray *task_split(const struct visit *visit, const struct task *task)
{
	GArray *parts = g_array_new(false, false, sizeof(struct task));

	for (unsigned row = 0; row < visit->plan->reproducers->len; row++)
		if (task_covers(visit, task, row))
			g_array_append_vals(parts, &(struct task){ (int)row, task->round }, 1);
	return parts;
}

/*
 * A shared job that takes the guest down is run again in parts, to find the one that does it. If
 * none does, it counts against them all. `any_down` is set if a job took the guest down.
 */
static bool tasks_run(const struct visit *visit, const GArray *tasks, bool *any_down,
		      GError **error)
{
	g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(guest_job_free);

	for (unsigned at = 0; at < tasks->len; at++)
		g_ptr_array_add(jobs, job_make(visit, &g_array_index(tasks, struct task, at)));
	if (!guest_run(&visit->guest, jobs, error))
		return false;
	for (unsigned at = 0; at < tasks->len; at++) {
		const struct task *task = &g_array_index(tasks, struct task, at);
		const struct guest_job *job = jobs->pdata[at];
		bool down = job->outcome != JOB_FINISHED && job->outcome != JOB_NOT_BOOTED;
		g_autoptr(GArray) parts =
			down && task->row == ROW_SHARED ? task_split(visit, task) : NULL;
		bool found = false;

		*any_down |= down;
		if (parts && !tasks_run(visit, parts, &found, error))
			return false;
		if (!found && !job_record(visit, task, job, error))
			return false;
	}
	return true;
}

/* Starting a watcher is most of a reproducer's time under emulation, so guests share one. */
static GArray *tasks_list(const struct plan *plan)
{
	GArray *tasks = g_array_new(false, false, sizeof(struct task));
	unsigned sharing = 0;

	for (unsigned row = 0; row < plan->reproducers->len; row++)
		sharing += reproducer_can_share(plan->reproducers->pdata[row]);
	for (int round = 1; round <= plan->repeat; round++) {
		if (sharing > 1)
			g_array_append_vals(tasks, &(struct task){ ROW_SHARED, round }, 1);
		for (unsigned row = 0; row < plan->reproducers->len; row++)
			if (sharing <= 1 || !reproducer_can_share(plan->reproducers->pdata[row]))
				g_array_append_vals(tasks, &(struct task){ (int)row, round }, 1);
	}
	return tasks;
}

bool plan_run_in_guest(const struct plan *plan, const char *path, struct matrix *matrix,
		       unsigned column, GError **error)
{
	__attribute__((cleanup(kernel_close))) struct kernel kernel;
	g_autoptr(GError) unusable = NULL;
	struct result *results = matrix_at(matrix, 0, column);

	kernel_open(&kernel, path, &unusable);
	matrix_name_kernel(matrix, column, kernel.release);
	if (unusable) {
		for (unsigned row = 0; row < matrix->rows; row++)
			result_add(&results[row],
				   &(struct outcome){ STATUS_SKIP,
						      .observed = job_outcome_name(JOB_NOT_BOOTED),
						      .detail = unusable->message });
		return true;
	}

	g_autoptr(Initramfs) image = initramfs_new(error);
	g_autoptr(GArray) tasks = tasks_list(plan);
	g_autofree char *folder = g_strdelimit(g_strdup(results->kernel), "/", '_');
	g_autofree char *keep = plan->keep ? g_build_filename(plan->keep, folder, NULL) : NULL;
	/* Audit never sees a process that started before it was first turned on. */
	bool audited = plan->backend && strstr(plan->backend, "audit");
	g_autofree char *arguments =
		g_strconcat(audited ? "audit=1 " : "", plan->kernel_arguments, NULL);
	struct guest guest = { &kernel, image, arguments, plan->emulate,
			       MAX(BOOT_LIMIT_NS, plan->limit_ns) };

	progress_show(results->kernel);
	return image && image_fill(image, plan, error) &&
	       tasks_run(&(struct visit){ plan, guest, results, keep }, tasks, &(bool){ false },
			 error);
}
