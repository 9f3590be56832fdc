/* Explains the deaths and the interference in a stream of events. */
#pragma once

#include "core/event.h"
#include "core/text.h"

struct explanation;

struct explanation_options {
	pid_t pid;           /* only this process, if not 0 */
	const char *name;    /* only processes of this name, if not NULL */
	bool hide_arguments; /* for output that is shared: name programs without their arguments */
	/*
	 * If set, each abnormal death goes here, as its entry of `deaths`, as soon as it is
	 * decided; the callback borrows it. Nothing is then kept about ended processes, and no
	 * findings are made.
	 */
	void (*on_death)(void *context, json_t *death);
	void *context;
	/* Keep only what the text form shows, so that routine exits take no memory. */
	bool text_only;
	/* The events are a snapshot of a running process, and its hazards are warnings. */
	bool checkup;
	unsigned width; /* of the text form; 0 for 100 columns */
};

struct explanation *explanation_new(const struct explanation_options *options);
void explanation_free(struct explanation *explanation);

/* An event sink's function, with the explanation as its context. Takes samples too. */
void explanation_add(void *context, const struct event *event);

/* Call once, after the last event and before either rendering. */
void explanation_finish(struct explanation *explanation);

/* The ids of all causes; NULL past the last. */
const char *explanation_cause_id(size_t index);

/* Whether there is an abnormal death or a warning. */
bool explanation_is_notable(const struct explanation *explanation);

/* Emits the events that the chains cite, in no order; one cited twice comes twice. */
void explanation_cited(const struct explanation *explanation, struct event_sink sink);

/* What `sigwatch explain --json` prints. A new reference. */
json_t *explanation_json(const struct explanation *explanation);

/*
 * New strings, equal for entries of the JSON's `deaths` or `findings` that differ only in the
 * process, and so may be told once.
 */
char *explanation_death_likeness(const struct explanation *explanation, size_t index);
char *explanation_finding_likeness(const struct explanation *explanation, size_t index);

/* What `sigwatch explain` prints. */
void explanation_print(const struct explanation *explanation, FILE *stream);
