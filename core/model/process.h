/*
 * One process's signal state: for each setting, the event that made it so. Everything here is
 * read-only outside this folder, and borrowed until the model's next event.
 */
#pragma once

#include "core/event.h"

#include <sys/resource.h>

/* Undelivered signals kept for each number: the oldest ones, and the newest. */
#define PENDING_MAX 4

/* Timers and descriptors kept for each process. No call tells of a close, so the oldest go. */
#define SOURCES_MAX 256

#define FILES_MAX 256

/* An event, and who its process was before any later exec. Empty if `event` is NULL. */
struct step {
	const struct event *event;
	const struct identity *actor;
};

struct disposition {
	/*
	 * The sigaction in force; empty if exec set it or it predates the watch. SA_RESETHAND
	 * appears as one with VIA_KERNEL and the id of the delivery.
	 */
	struct step action;
	struct step handler; /* the last that installed a handler, even if since reset */
};

/* A signal and its delivery, held by value to spare an allocation. Read them with held(). */
struct arrival {
	struct event signal;
	struct event delivery;
};

/* The recent traffic of one signal number, faults apart. */
struct traffic {
	struct arrival handled;   /* the last to be caught or read by this program */
	struct arrival foreign;   /* if it sent that one to itself, the last that it did not */
	struct arrival defaulted; /* the last to meet its default action */
	struct event ignored;     /* the last to be thrown away */
	unsigned pending_count;
	struct event pending[PENDING_MAX];
};

struct fault {
	struct arrival arrival;
	const struct event *region;
};

struct thread {
	pid_t tid;
	struct step altstack;
	struct step state;
	struct fault *fault;  /* the last one outside any handler */
	struct fault *nested; /* the last since then inside a handler, or a failed signal frame */
};

/* A timer or a descriptor. Its events are completed with what earlier ones had set. */
struct source {
	struct step armed; /* what set it signalling; empty if nothing has */
	struct step latest;
};

struct process {
	pid_t pid;
	const struct identity *identity;
	bool launched;
	uint64_t ignored; /* masks, as they are now */
	uint64_t caught;
	uint64_t first_id; /* of the event that began the watch of it */
	uint64_t first_time;

	struct step fork; /* empty if it is older than the watch */
	struct step exec; /* marked `snapshot` if it is ours, which launched the command */
	struct step credentials;
	struct step parent_death;
	struct step seccomp;
	struct step earlier_seccomp;
	struct step trace;
	struct step oom;
	struct step exit;
	const struct step *limits;              /* by resource */
	const struct disposition *dispositions; /* by signal number */
	struct traffic *traffic[SIGNAL_MAX + 1];
	struct event overflow; /* the last signal that a full queue refused; held */
	GHashTable *threads;   /* struct thread by tid: only those with something to keep */
	GArray *sources;       /* of struct source, oldest first */
	GArray *files;         /* of struct step */
};

static inline const struct event *held(const struct event *slot)
{
	return slot->type == EVENT_START ? NULL : slot;
}

/* A step owns a copy of its event and a reference to its actor. These release the old ones. */
void step_set(struct step *step, const struct event *event, const struct identity *actor);
void step_share(struct step *step, const struct step *from);
void step_clear(void *step);

/* The snapshot of a disposition that a delivery to a handler amounts to. Borrows from it. */
struct event sigaction_from_delivery(const struct event *delivery);

/* By time, then by id. False if either is NULL. */
bool event_precedes(const struct event *first, const struct event *second);

/* The time from one to the other; 0 if they are out of order. */
uint64_t event_gap(const struct event *first, const struct event *second);

/* Whether a process sent `signal` to itself. False for NULL. */
bool signal_is_own(const struct event *signal);

/* Whether the stack passes through a signal frame. Accepts NULL. */
bool stack_in_handler(const struct stack *stack);

/* A reference keeps a process after its end. */
struct process *process_ref(struct process *process);
void process_unref(struct process *process);

/* Adds evidence about this process alone, such as a late event after its end. */
void process_apply(struct process *process, const struct event *event,
		   const struct identity *actor);

/* ACTION_DEFAULT, ACTION_IGNORE or ACTION_HANDLER. */
enum action process_action(const struct process *process, int signo);

/* NULL if nothing is known about it. */
const struct thread *process_thread(const struct process *process, pid_t tid);

/* Those of which something is known, by id. The caller frees the list, not its members. */
GList *process_threads(const struct process *process);

bool source_is_perf(const struct source *source);

/* Whether it counts CPU time or hardware events, as a profiler's source does. */
bool source_samples_cpu(const struct source *source);

/* The signal that it sends; 0 for none. */
int source_signo(const struct source *source);

/* Whether it will signal `process` again, as far as is known at `time`. */
bool source_is_live(const struct source *source, const struct process *process, uint64_t time);

/* Whether `signal` may have come from it. */
bool source_fits(const struct source *source, const struct event *signal);

/* The newest source that fits `signal`, or NULL. */
const struct source *process_source(const struct process *process, const struct event *signal);

/* The newest live source of `signo`, or NULL. */
const struct source *process_live_source(const struct process *process, int signo, uint64_t time);

static inline bool via_is_timer(enum via via)
{
	return via == VIA_ITIMER || via == VIA_POSIX_TIMER;
}

static inline bool via_is_descriptor(enum via via)
{
	return via == VIA_DESCRIPTOR || via == VIA_PERF_TRAP;
}

static inline bool via_is_source(enum via via)
{
	return via_is_timer(via) || via_is_descriptor(via);
}
