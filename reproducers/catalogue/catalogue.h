/* Every reproducer, and what should be said of it. */
#pragma once

#include "core/base.h"

enum method {
	METHOD_LAUNCH,  /* it runs under the watcher */
	METHOD_ATTACH,  /* the watcher attaches to its victim */
	METHOD_CHECK,   /* `sigwatch check` looks at its victim */
	METHOD_FILE,    /* it leaves a file for `sigwatch explain` */
	METHOD_OBSERVE, /* it runs unwatched, and says what the kernel did */
	METHOD_COMMAND, /* it is the user's own, and runs under the watcher */
};

/* Who may be named as the culprit. */
enum blame {
	BLAME_NOBODY = 1,
	BLAME_VICTIM = 2,
	BLAME_OTHER = 4, /* the process that called be_culprit */
};

/* A back end at a depth. */
enum sight {
	BPF_FULL = 1,
	BPF_LIGHT = 2,
	PTRACE_FULL = 4,
	PTRACE_LIGHT = 8,
	AUDIT = 16,

	BPF = BPF_FULL | BPF_LIGHT,
	PTRACE = PTRACE_FULL | PTRACE_LIGHT,
	FULL = BPF_FULL | PTRACE_FULL,
	EVERY_SIGHT = BPF | PTRACE | AUDIT,
};

struct reproducer {
	const char *name; /* the program, and after a dot its argument */
	const char *description;
	const char *cause;   /* of the victim's death; or NULL and */
	const char *finding; /* the kind of a finding about it */
	int signo;           /* that killed it, or that the finding is about; 0 for any */
	enum blame blame;
	const char *function; /* in the victim's stack if it may be blamed, else in the other's */
	enum sight promised;  /* where the verdict must be right; elsewhere it may be weaker */
	const char *via;      /* the culprit's call */
	const char *mention;  /* something else that the verdict must name */
	const char *excuse;   /* words of a blind spot that, where recorded, lifts the promise */
	const char *severity;
	const char *const *also; /* kinds of findings that come with it, under BPF at full depth */
	bool healthy;            /* it must draw no warning */
	enum method method;
	const char *backend; /* always this one */
	bool racy;           /* it runs only when named, since its result varies */
	const char *const *command;
};

/* Each ends with a NULL name. */
extern const struct reproducer cause_reproducers[];
extern const struct reproducer finding_reproducers[];
extern const struct reproducer behaviour_reproducers[];

/* The reproducer of exactly this name, or NULL. */
const struct reproducer *catalogue_find(const char *name);

/*
 * The reproducers that any of `patterns` picks, in the catalogue's order. A pattern is a name, a
 * glob, the id of a cause or finding, or "causes", "findings" or "behaviours".
 */
GPtrArray *catalogue_select(const char *const *patterns, GError **error);

void catalogue_print(const GPtrArray *reproducers, FILE *stream);
void catalogue_print_json(const GPtrArray *reproducers, FILE *stream);
