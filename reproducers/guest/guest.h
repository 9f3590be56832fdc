/* Runs commands as root in a QEMU guest, and brings back their output, status and files. */
#pragma once

#include "reproducers/guest/initramfs.h"
#include "reproducers/guest/kernel.h"

struct guest {
	const struct kernel *kernel;
	const struct initramfs *image;
	const char *arguments; /* more for the kernel's command line, or NULL */
	bool emulate;          /* never use KVM */
	uint64_t boot_limit_ns;
};

enum job_outcome {
	JOB_NOT_BOOTED, /* the guest never got as far as its init */
	JOB_FINISHED,
	JOB_PANICKED,
	JOB_HUNG,
	JOB_CUT_OFF, /* the guest reset or powered off, or spoke nonsense */
};

struct guest_job {
	char *directory;
	char **arguments;
	uint64_t limit_ns;

	enum job_outcome outcome;
	int status;      /* a wait status, if it finished */
	GString *output; /* as far as it got */
	GString *errors;
	GHashTable *files; /* a GString for each path, relative to GUEST_WORK */
	char *console;     /* the last lines, if it did not finish */
};

struct guest_job *guest_job_new(const char *directory, const char *const *arguments,
				uint64_t limit_ns);
void guest_job_free(void *job);

/* "panic", "hang", ... */
const char *job_outcome_name(enum job_outcome outcome);

/*
 * Runs the jobs in order, booting again after one that takes the guest down. Fails only if QEMU
 * can't be started or we are asked to end.
 */
bool guest_run(const struct guest *guest, GPtrArray *jobs, GError **error);

/* Writes a job's files under `folder`, replacing any of the same name. */
bool guest_job_save_files(const struct guest_job *job, const char *folder, GError **error);
