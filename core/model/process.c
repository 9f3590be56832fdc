/*
 * What each event does to its process. A checkpoint's copies (`holder`) only fill their slots:
 * the identity and masks that they led to come with the EVENT_PROCESS before them.
 */
#include "core/model/internal.h"

enum action process_action(const struct process *process, int signo)
{
	if (process->caught & SIGNAL_BIT(signo))
		return ACTION_HANDLER;
	return process->ignored & SIGNAL_BIT(signo) ? ACTION_IGNORE : ACTION_DEFAULT;
}

static void identity_replace(struct process *process, const struct identity *identity)
{
	const struct identity *old = process->identity;

	if (!identity)
		return;
	process->identity = identity_ref(identity);
	identity_unref(old);
}

/* A second source describes a process that is already known. */
static void apply_process(struct process *process, const struct event *event)
{
	const struct identity *found = event->process.identity, *known = process->identity;

	if (found &&
	    (!known->comm || (!known->exe && found->exe) || (!known->cmdline && found->cmdline)))
		identity_replace(process, found);
}

/* A repeated setting must not take the place of the call that made the change. */
static bool sigaction_is_news(const struct process *process, const struct event *event)
{
	const struct sigaction_event *new = &event->sigaction;
	const struct event *old = process->dispositions[new->signo].action.event;

	if (new->action != process_action(process, new->signo))
		return true;
	if (new->action != ACTION_HANDLER)
		return false;
	return !event->snapshot || !old || (new->handler && new->handler != old->sigaction.handler);
}

static void apply_sigaction(struct process *process, const struct event *event,
			    const struct identity *actor)
{
	int signo = event->sigaction.signo;
	enum action action = event->sigaction.action;

	if (!signal_is_valid(signo) || action == ACTION_UNKNOWN)
		return;
	if (!event->holder) {
		if (!sigaction_is_news(process, event))
			return;
		process->caught &= ~SIGNAL_BIT(signo);
		process->ignored &= ~SIGNAL_BIT(signo);
		process->caught |= action == ACTION_HANDLER ? SIGNAL_BIT(signo) : 0;
		process->ignored |= action == ACTION_IGNORE ? SIGNAL_BIT(signo) : 0;
		if (action == ACTION_IGNORE)
			traffic_discard_pending(process->traffic[signo]);
	}

	struct disposition *disposition = disposition_edit(process, signo);

	step_set(&disposition->action, event, actor);
	if (action == ACTION_HANDLER)
		step_share(&disposition->handler, &disposition->action);
}

struct event sigaction_from_delivery(const struct event *delivery)
{
	const struct delivery_event *taken = &delivery->delivery;
	struct event implied = event_blank(EVENT_SIGACTION, delivery->from, delivery->time,
					   delivery->pid, delivery->tid);

	implied.id = delivery->id;
	implied.snapshot = true;
	implied.sigaction = (struct sigaction_event){ taken->signo, taken->action, taken->handler,
						      taken->handler_frame, taken->flags };
	return implied;
}

/* A delivery shows the handler in force, which no call may have shown, and spends a one-shot. */
static void learn_from_delivery(struct process *process, const struct event *event)
{
	const struct delivery_event *delivery = &event->delivery;
	bool one_shot = delivery->flags & SA_RESETHAND;
	const struct event *known = process->dispositions[delivery->signo].handler.event;
	bool unseen = !known || event_precedes(known, process->exec.event) ||
		      (known->snapshot && delivery->handler &&
		       delivery->handler != known->sigaction.handler);

	if (!unseen && !one_shot)
		return;

	struct event implied = sigaction_from_delivery(event);

	if (unseen)
		apply_sigaction(process, &implied, process->identity);
	if (one_shot) {
		implied.snapshot = false;
		implied.via = VIA_KERNEL;
		implied.sigaction = (struct sigaction_event){ .signo = delivery->signo,
							      .action = ACTION_DEFAULT,
							      .flags = delivery->flags };
		apply_sigaction(process, &implied, process->identity);
	}
}

static void apply_delivery(struct process *process, const struct event *event)
{
	if (!signal_is_valid(event->delivery.signo))
		return;
	traffic_add_delivery(process, event);
	if (event->delivery.action == ACTION_HANDLER && !event->holder)
		learn_from_delivery(process, event);
}

static void apply_exec(struct process *process, const struct event *event,
		       const struct identity *actor)
{
	struct event exec = *event;

	if (!event->holder)
		exec.snapshot = process->launched && !process->exec.event;
	step_set(&process->exec, &exec, actor);
	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		const struct step *action = &process->dispositions[signo].action;

		if (action->event && (action->event->sigaction.action != ACTION_IGNORE ||
				      !(event->exec.ignored & SIGNAL_BIT(signo))))
			step_clear(&disposition_edit(process, signo)->action);
		if (process->traffic[signo])
			traffic_forget_handled(process->traffic[signo]);
	}
	g_hash_table_remove_all(process->threads);
	sources_exec(process);
	if (event->holder)
		return;
	process->caught = 0;
	process->ignored = event->exec.ignored;
	identity_replace(process, event->exec.identity);
}

/* What a snapshot finds at the moment of an exec is the work of the program before. */
static const struct identity *armer(const struct process *process, const struct event *event,
				    const struct identity *actor)
{
	const struct event *exec = process->exec.event;

	return exec && event->snapshot && !event->holder && event->time <= exec->time
		       ? process->exec.actor
		       : actor;
}

/* The thread whose fault is killing the process may end before the others do. */
static bool thread_is_crashing(const struct thread *thread)
{
	const struct fault *fault = thread ? thread->nested ?: thread->fault : NULL;

	return fault && held(&fault->arrival.signal) &&
	       fault->arrival.signal.signal.action != ACTION_HANDLER &&
	       fault->arrival.delivery.delivery.action != ACTION_HANDLER;
}

static void apply_thread(struct process *process, const struct event *event,
			 const struct identity *actor)
{
	if (event->thread.state != THREAD_ENDED)
		step_set(&thread_ensure(process, event->tid)->state, event, actor);
	else if (!thread_is_crashing(process_thread(process, event->tid)))
		g_hash_table_remove(process->threads, GINT_TO_POINTER(event->tid));
}

static void apply_altstack(struct process *process, const struct event *event,
			   const struct identity *actor)
{
	struct step *step = &thread_ensure(process, event->tid)->altstack;

	if (!event->altstack.size)
		step_clear(step);
	else if (!event->snapshot || !step->event ||
		 step->event->altstack.base != event->altstack.base ||
		 step->event->altstack.size != event->altstack.size)
		step_set(step, event, actor);
}

static void apply_limit(struct process *process, const struct event *event,
			const struct identity *actor)
{
	const struct limit_event *limit = &event->limit;

	if (limit->resource < 0 || limit->resource >= RLIM_NLIMITS)
		return;

	struct step *step = limit_edit(process, limit->resource);

	/* At each SIGXCPU the kernel itself raises the soft limit by a second. */
	if (event->snapshot && step->event && step->event->limit.hard == limit->hard &&
	    (step->event->limit.soft == limit->soft ||
	     (step->event->limit.soft < limit->soft &&
	      (limit->resource == RLIMIT_CPU || limit->resource == RLIMIT_RTTIME))))
		return;
	step_set(step, event, limit->setter ?: actor);
}

static void apply_seccomp(struct process *process, const struct event *event,
			  const struct identity *actor)
{
	if (event->snapshot && process->seccomp.event)
		return;
	step_share(&process->earlier_seccomp, &process->seccomp);
	step_set(&process->seccomp, event, actor);
}

static void apply_credentials(struct process *process, const struct event *event,
			      const struct identity *actor)
{
	struct identity draft = *process->identity;

	step_set(&process->credentials, event, actor);
	if (event->holder || event->snapshot || draft.uid == event->credentials.uid)
		return;
	draft.uid = event->credentials.uid;

	const struct identity *changed = identity_new(&draft);

	identity_replace(process, changed);
	identity_unref(changed);
}

static void apply_file(struct process *process, const struct event *event,
		       const struct identity *actor)
{
	struct step file = { 0 };

	if (process->files->len == FILES_MAX)
		return;
	step_set(&file, event, actor);
	g_array_append_val(process->files, file);
}

void process_apply(struct process *process, const struct event *event, const struct identity *actor)
{
	switch (event->type) {
	case EVENT_SIGNAL:
		return traffic_add_signal(process, event);
	case EVENT_DELIVERY:
		return apply_delivery(process, event);
	case EVENT_REGION:
		return traffic_add_region(process, event);
	case EVENT_PROCESS:
		return apply_process(process, event);
	case EVENT_FORK:
		if (event->holder)
			step_set(&process->fork, event, actor);
		return;
	case EVENT_EXEC:
		return apply_exec(process, event, actor);
	case EVENT_EXIT:
		if (!process->exit.event ||
		    (!process->exit.event->exit.signo && process->exit.event->exit.code < 0))
			step_set(&process->exit, event, actor);
		return;
	case EVENT_THREAD:
		return apply_thread(process, event, actor);
	case EVENT_SIGACTION:
		return apply_sigaction(process, event, actor);
	case EVENT_ALTSTACK:
		return apply_altstack(process, event, actor);
	case EVENT_TIMER:
		return sources_add_timer(process, event, armer(process, event, actor));
	case EVENT_DESCRIPTOR:
		sources_add_descriptor(process, event, actor);
		return;
	case EVENT_LIMIT:
		return apply_limit(process, event, actor);
	case EVENT_CREDENTIALS:
		return apply_credentials(process, event, actor);
	case EVENT_PARENT_DEATH:
		if (!event->snapshot || !process->parent_death.event ||
		    process->parent_death.event->parent_death.signo != event->parent_death.signo)
			step_set(&process->parent_death, event, actor);
		return;
	case EVENT_SECCOMP:
		return apply_seccomp(process, event, actor);
	case EVENT_TRACE:
		if (event->trace.step == TRACE_DETACH)
			step_clear(&process->trace);
		else if (event->trace.step != TRACE_WRITE)
			step_set(&process->trace, event, event->trace.tracer);
		return;
	case EVENT_FILE:
		return apply_file(process, event, actor);
	case EVENT_OOM:
		return step_set(&process->oom, event, actor);
	default:
		return;
	}
}
