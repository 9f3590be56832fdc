/* A command for a guest to run, and what comes back from it. */
#pragma once

#include "core/base.h"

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
void guest_job_free(void *pointer);

/* "panic", "hang", ... */
const char *job_outcome_name(enum job_outcome outcome);

/* Writes a job's files under `folder`. */
bool guest_job_save_files(const struct guest_job *job, const char *folder, GError **error);

/* Where one boot's messages have got to. */
struct job_reader {
	GPtrArray *jobs;
	unsigned next; /* the job that is running */
	bool booted;
	GString *unread; /* bytes from the guest */
	GString *file;   /* the one being received */
};

/* Takes the whole messages out of `unread`. False if they make no sense. */
bool job_reader_advance(struct job_reader *reader);
