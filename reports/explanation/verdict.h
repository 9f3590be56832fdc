/* The answer about one death or one finding, from which text and JSON are both rendered. */
#pragma once

#include "core/text.h"
#include "reports/explanation/phrases.h"

enum certainty {
	CERTAINTY_PROVEN,
	CERTAINTY_LIKELY,
	CERTAINTY_UNKNOWN,
};

/* One step of a chain. */
struct link {
	const struct event *event;
	char *text;
	char *aside; /* or NULL */
};

/* Whoever took the step that made the outcome inevitable. Nobody, if `identity` is NULL. */
struct culprit {
	const struct identity *identity;
	enum via via;
	const struct stack *stack;
};

/* All text is printable, and none holds a program's arguments. */
struct verdict {
	const char *id; /* the cause, or the kind of finding */
	const struct identity *subject;
	int signo;
	uint64_t time;
	enum certainty certainty; /* of a cause */
	bool serious;             /* an abnormal death, or a warning */
	uint64_t count;           /* how often a finding was seen */
	struct culprit culprit;
	char *headline;
	char *summary;
	char *advice;
	GArray *chain;     /* of struct link, in order of time */
	GPtrArray *doubts; /* why the certainty is no higher */
	json_t *details;   /* facts particular to the cause */
};

struct verdict *verdict_new(const char *id, const struct identity *subject, int signo,
			    uint64_t time);
void verdict_free(struct verdict *verdict);

void verdict_headline(struct verdict *verdict, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a sentence to the summary. */
void verdict_say(struct verdict *verdict, const char *format, ...) G_GNUC_PRINTF(2, 3);
void verdict_advise(struct verdict *verdict, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Makes a proven verdict only likely, and says why. */
void verdict_doubt(struct verdict *verdict, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Takes the reference to `value`. */
void verdict_detail(struct verdict *verdict, const char *key, json_t *value);

void verdict_blame(struct verdict *verdict, const struct identity *identity,
		   const struct event *event);

/* Blames whoever took a step; nobody, where it was found in place and may be another's work. */
void verdict_blame_step(struct verdict *verdict, const struct step *step);

static inline bool blames_outsider(const struct verdict *verdict)
{
	const struct identity *culprit = verdict->culprit.identity;

	return culprit && (!verdict->subject || verdict->subject->pid != culprit->pid);
}

/* Adds a link, unless `event` is NULL or cited already. `aside` may be NULL. */
void verdict_cite(struct verdict *verdict, const struct event *event, const char *aside,
		  const char *format, ...) G_GNUC_PRINTF(4, 5);

/* These cite an event in its usual words, and accept NULL or an empty step. */
void verdict_cite_step(struct verdict *verdict, const struct step *step);
void verdict_cite_signal(struct verdict *verdict, const struct event *signal);
void verdict_cite_delivery(struct verdict *verdict, const struct event *delivery);
