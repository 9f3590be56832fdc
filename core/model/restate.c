/* A process's state as the events that rebuild it, for checkpoints. */
#include "core/model/internal.h"

struct restating {
	const struct process *process;
	struct event_sink sink;
	const struct identity *actor;
};

static void copy_emit(const struct restating *restating, const struct event *event)
{
	if (!event)
		return;

	struct event copy = *event;

	copy.holder = restating->process->pid;
	event_emit(restating->sink, &copy);
}

static void actor_emit(struct restating *restating, const struct identity *actor, enum via via)
{
	const struct process *process = restating->process;
	struct event event = event_blank(EVENT_PROCESS, FROM_RECORDER, process->first_time,
					 process->pid, process->pid);

	event.id = process->first_id;
	event.via = via;
	event.process.identity = actor;
	event.process.launched = process->launched;
	event.process.ignored = process->ignored;
	event.process.caught = process->caught;
	restating->actor = actor;
	copy_emit(restating, &event);
}

/* `tid` overrides the event's own, unless it is 0. */
static void step_emit(struct restating *restating, const struct step *step, pid_t tid)
{
	if (!step->event)
		return;
	if (step->actor && step->actor != restating->actor)
		actor_emit(restating, step->actor, VIA_EXEC);

	struct event event = *step->event;

	event.tid = tid ?: event.tid;
	copy_emit(restating, &event);
}

static void arrival_emit(const struct restating *restating, const struct arrival *arrival)
{
	copy_emit(restating, held(&arrival->signal));
	copy_emit(restating, held(&arrival->delivery));
}

static void traffic_emit(const struct restating *restating, const struct traffic *traffic)
{
	if (!traffic)
		return;
	arrival_emit(restating, &traffic->foreign);
	arrival_emit(restating, &traffic->handled);
	arrival_emit(restating, &traffic->defaulted);
	copy_emit(restating, held(&traffic->ignored));
	for (unsigned i = 0; i < traffic->pending_count; i++)
		copy_emit(restating, &traffic->pending[i]);
}

static void fault_emit(const struct restating *restating, const struct fault *fault)
{
	if (!fault)
		return;
	copy_emit(restating, fault->region);
	arrival_emit(restating, &fault->arrival);
}

static void threads_emit(struct restating *restating)
{
	GHashTableIter threads;
	struct thread *thread;

	g_hash_table_iter_init(&threads, restating->process->threads);
	while (g_hash_table_iter_next(&threads, NULL, (void **)&thread)) {
		/* An inherited alternate stack was set by a thread of the parent. */
		step_emit(restating, &thread->altstack, thread->tid);
		step_emit(restating, &thread->state, 0);
		fault_emit(restating, thread->fault);
		fault_emit(restating, thread->nested);
	}
}

/* Handlers that are no longer in force go before the exec, which resets them again. */
static void dispositions_emit(struct restating *restating)
{
	const struct process *process = restating->process;

	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		const struct disposition *disposition = &process->dispositions[signo];

		if (disposition->handler.event != disposition->action.event)
			step_emit(restating, &disposition->handler, 0);
	}
	step_emit(restating, &process->exec, 0);
	for (int signo = 1; signo <= SIGNAL_MAX; signo++)
		step_emit(restating, &process->dispositions[signo].action, 0);
}

static void settings_emit(struct restating *restating)
{
	const struct process *process = restating->process;
	const struct step *steps[] = { &process->fork,         &process->credentials,
				       &process->parent_death, &process->earlier_seccomp,
				       &process->seccomp,      &process->trace,
				       &process->oom };

	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
		step_emit(restating, steps[i], 0);
	for (int resource = 0; resource < RLIM_NLIMITS; resource++)
		step_emit(restating, &process->limits[resource], 0);
	for (unsigned i = 0; i < process->sources->len; i++) {
		const struct source *source = &g_array_index(process->sources, struct source, i);

		if (source->armed.event != source->latest.event)
			step_emit(restating, &source->armed, 0);
		step_emit(restating, &source->latest, 0);
	}
	for (unsigned i = 0; i < process->files->len; i++)
		step_emit(restating, &g_array_index(process->files, struct step, i), 0);
}

void process_restate(const struct process *process, struct event_sink sink)
{
	struct restating restating = { process, sink };

	actor_emit(&restating, process->identity, VIA_UNKNOWN);
	dispositions_emit(&restating);
	settings_emit(&restating);
	for (int signo = 1; signo <= SIGNAL_MAX; signo++)
		traffic_emit(&restating, process->traffic[signo]);
	copy_emit(&restating, held(&process->overflow));
	threads_emit(&restating);
}
