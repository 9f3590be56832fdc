/* The inside of an explanation, for the files that build it and render it. */
#pragma once

#include "core/model/model.h"
#include "reports/causes/causes.h"
#include "reports/explanation.h"
#include "reports/explanation/moments.h"
#include "reports/findings/findings.h"

/* The end of one process. */
struct ending {
	struct verdict *verdict;
	struct process *process; /* kept only where it is shown in full, or may be judged again */
	struct moments *moments;
	struct step reader;
	uint64_t last_alive;
	uint64_t first_time;
	int signo;
	int code;
	bool principal; /* the process that the user asked about */
};

#define REQUESTS_SHOWN 3

/* The routine ends, which the text form folds. */
struct routine {
	uint64_t succeeded;
	uint64_t failed;
	uint64_t broken_pipes;
	uint64_t asked;
	uint64_t unknown;
	uint64_t unlisted;              /* abnormal, but past the number that the text form keeps */
	char *requests[REQUESTS_SHOWN]; /* the headlines of the first that were asked */
};

struct explanation {
	struct explanation_options options;
	struct model *model;
	struct coverage coverage;
	struct findings findings;
	GHashTable *dossiers;          /* what is noted about each living process, by pid */
	GPtrArray *endings;            /* of struct ending, in order */
	GHashTable *last_ended;        /* those that keep their process, by pid */
	GHashTable *last_child_killed; /* the same, by the parent's pid */
	GQueue readers;                /* of struct step: the latest ends of pipes' readers */
	struct routine routine;
	pid_t principal;
	uint64_t survivors; /* processes of interest that outlived the evidence */
};

const char *certainty_name(enum certainty certainty);

/* These render for `sigwatch check` too. */
json_t *findings_json(const struct explanation *explanation);
void findings_print(const struct explanation *explanation, FILE *stream);

json_t *ending_json(const struct explanation *explanation, const struct ending *ending);

/* The threads that have a stack on record, by id. The caller frees the list. */
GList *threads_with_stacks(const struct process *process);

/* NULL if nothing shows that the process has ended. */
struct ending *ending_judge(struct explanation *explanation, struct process *process,
			    uint64_t last_alive);

/* Takes the ending: streams it, keeps it, or only counts it. */
void ending_file(struct explanation *explanation, struct ending *ending);
void ending_free(struct ending *ending);

/* Notes the pipes that a process was reading as it ended. */
void endings_note_reader(struct explanation *explanation, const struct event *file,
			 const struct identity *reader);

/* Judges the kept deaths again, now that losses, late signals and other deaths are known. */
void endings_reconsider(struct explanation *explanation);
