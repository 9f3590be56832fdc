/* Each process's signal state, folded from events. */
#pragma once

#include "core/model/process.h"

struct model;

struct model *model_new(void);
void model_free(struct model *model);

/*
 * Takes any event; those about processes that no EVENT_PROCESS or EVENT_FORK introduced change
 * nothing. Memory follows the number of living processes, not the number of events.
 */
void model_apply(struct model *model, const struct event *event);

/*
 * Emits, with `holder` set, the events from which a new model would reach the present state. Their
 * ids are in no order. Each process opens with an EVENT_PROCESS, which replaces what a model knew
 * of it; a later one with VIA_EXEC only names the program that took the steps after it.
 */
void model_restate(const struct model *model, struct event_sink sink);

/* Drops a process whose end went unseen. */
void model_forget(struct model *model, pid_t pid);

/* Who a watched process is now, or NULL if it has ended or was never watched. Borrowed. */
const struct identity *model_identity(const struct model *model, pid_t pid);

/* Its whole state, on the same terms. */
struct process *model_process(const struct model *model, pid_t pid);

/* How many watched processes have not ended. */
size_t model_living(const struct model *model);

/* Those processes, in the order they appeared. The caller frees the list, not its members. */
GList *model_processes(const struct model *model);
