/* The guest runner as a command, for tests/e2e/guest.py: runs one job and saves its files here. */
#include "core/command.h"
#include "reproducers/guest/guest.h"
#include "reproducers/guest/protocol.h"

#include <sys/wait.h>

static char *kernel_path, *kernel_arguments, **programs, **files, **places;
static int seconds = 100;

static const GOptionEntry entries[] = {
	{ "kernel", 0, 0, G_OPTION_ARG_FILENAME, &kernel_path, "The kernel", "FILE" },
	{ "append", 0, 0, G_OPTION_ARG_FILENAME, &kernel_arguments, "Its arguments", "TEXT" },
	{ "program", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &programs, "Copy a program", "NAME" },
	{ "file", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &files, "Copy a file or folder", "PATH" },
	{ "to", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &places, "Where each --file goes", "PATH" },
	{ "timeout", 0, 0, G_OPTION_ARG_INT, &seconds, "For the boot, and for the job", "SECONDS" },
	{ NULL },
};

static bool image_fill(struct initramfs *image, GError **error)
{
	for (char **program = programs; program && *program; program++)
		if (!initramfs_add_program(image, *program, error))
			return false;
	for (size_t at = 0; files && places && files[at] && places[at]; at++)
		if (!initramfs_add_files(image, files[at], *places[at] ? places[at] : NULL, error))
			return false;
	return initramfs_add_busybox(image, error);
}

int main(int argc, char **argv)
{
	g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(guest_job_free);
	g_autoptr(GError) error = NULL;
	struct kernel kernel;
	char **command;

	g_set_prgname("guest-run");
	if (!command_parse(&argc, argv, "-- CMD", "", "", entries, &command) || !command ||
	    !kernel_path)
		return EXIT_USAGE;

	g_autoptr(Initramfs) image = initramfs_new(&error);
	uint64_t limit = seconds * NS_PER_S;
	struct guest guest = { &kernel, image, kernel_arguments, .boot_limit_ns = limit };
	struct guest_job *job = guest_job_new(GUEST_WORK, (const char **)command, limit);

	g_ptr_array_add(jobs, job);
	if (!image || !image_fill(image, &error) || !kernel_open(&kernel, kernel_path, &error) ||
	    !guest_run(&guest, jobs, &error) || !guest_job_save_files(job, ".", &error))
		return command_fail(EXIT_RECORDER_FAILED, "%s", error->message);
	fwrite(job->output->str, 1, job->output->len, stdout);
	fwrite(job->errors->str, 1, job->errors->len, stderr);
	if (job->outcome != JOB_FINISHED) {
		fputs(job->console, stderr);
		return command_fail(EXIT_RECORDER_FAILED, "%s", job_outcome_name(job->outcome));
	}
	return WIFEXITED(job->status) ? WEXITSTATUS(job->status) : 128 + WTERMSIG(job->status);
}
