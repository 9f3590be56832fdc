/* Each process's signal state, folded from events. */
#pragma once

#include "core/event.h"

struct model;

struct model *model_new(void);
void model_free(struct model *model);

/* Takes any event. Memory follows the number of living processes, not the number of events. */
void model_apply(struct model *model, const struct event *event);

/* Emits, with `holder` set, the events from which a new model would reach the present state. */
void model_restate(const struct model *model, struct event_sink sink);

/* Who a watched process is now, or NULL if it has ended or was never watched. Borrowed. */
const struct identity *model_identity(const struct model *model, pid_t pid);

/* How many watched processes have not ended. */
size_t model_living(const struct model *model);
