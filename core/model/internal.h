/* What the files of the model share. */
#pragma once

#include "core/model/process.h"

struct process *process_new(pid_t pid, const struct identity *identity, const struct event *first);
struct process *process_fork(const struct process *parent, const struct event *fork);
struct thread *thread_ensure(struct process *process, pid_t tid);
struct step *limit_edit(struct process *process, int resource);
struct disposition *disposition_edit(struct process *process, int signo);
void process_restate(const struct process *process, struct event_sink sink);

void traffic_add_signal(struct process *process, const struct event *signal);
void traffic_add_delivery(struct process *process, const struct event *delivery);
void traffic_add_region(struct process *process, const struct event *region);
void traffic_discard_pending(struct traffic *traffic);
void traffic_forget_handled(struct traffic *traffic);
void traffic_free(struct traffic *traffic);
void arrival_clear(struct arrival *arrival);
void fault_free(struct fault *fault);
void held_clear(struct event *slot);

GArray *source_list_new(void);
void sources_add_timer(struct process *process, const struct event *event,
		       const struct identity *actor);
/* Returns the descriptor's entry, or NULL if it signals nobody and never has. */
const struct source *sources_add_descriptor(struct process *process, const struct event *event,
					    const struct identity *actor);
/* Gives `process` a descriptor that another process holds. */
void sources_adopt(struct process *process, const struct source *descriptor);
void sources_fork(struct process *child, const struct process *parent);
void sources_exec(struct process *process);
