/* Finds the signal that ended a process. */
#include "reports/causes/blow.h"

/* The earliest fault with no handler to take it; of any signal, if `signo` is 0. */
static struct blow fatal_fault(const struct process *process, int signo)
{
	struct blow fatal = { 0 };
	GHashTableIter threads;
	const struct thread *thread;

	g_hash_table_iter_init(&threads, process->threads);
	while (g_hash_table_iter_next(&threads, NULL, (void **)&thread)) {
		struct blow blow = blow_of_fault(thread->nested);

		if (!blow.signal)
			blow = blow_of_fault(thread->fault);
		if (blow.signal && (!signo || blow.signal->signal.signo == signo) &&
		    !blow_was_caught(blow) &&
		    (!fatal.signal || event_precedes(blow.signal, fatal.signal)))
			fatal = blow;
	}
	return fatal;
}

static bool same_origin(const struct event *a, const struct event *b)
{
	const struct identity *first = a->signal.sender, *second = b->signal.sender;

	return first && second ? first->pid == second->pid : a->via == b->via;
}

static bool is_lethal(const struct event *signal)
{
	return signal->signal.result != RESULT_SENT &&
	       (signal->signal.signo == SIGKILL ||
		(signal->signal.action == ACTION_DEFAULT && !signal->signal.blocked));
}

static void find_fatal_signal(struct death *death)
{
	const struct traffic *traffic = death->process->traffic[death->signo];

	death->last = fatal_fault(death->process, death->signo);
	if (death->last.signal || !traffic)
		return;
	death->last = blow_of(&traffic->defaulted);

	const struct event *lethal = NULL, *sent = NULL;

	for (int i = traffic->pending_count - 1; i >= 0; i--) {
		const struct event *pending = &traffic->pending[i];

		if (is_lethal(pending))
			lethal = pending;
		else if (!sent && pending->signal.result == RESULT_SENT)
			sent = pending;
	}
	/* A log of sends can't show that one was survived, except by the ones after it. */
	if (!death->last.signal || (lethal && !is_lethal(death->last.signal)))
		death->last.signal = lethal ?: sent;
	if (!death->last.signal && traffic->pending_count)
		death->last.signal = &traffic->pending[0];
	if (!death->last.signal || is_lethal(death->last.signal))
		return;
	for (unsigned i = 0; i < traffic->pending_count; i++)
		if (!same_origin(&traffic->pending[i], death->last.signal))
			death->doubt =
				phrase("%s sent the same signal, and the evidence can't tell "
				       "which one arrived",
				       say_origin(&traffic->pending[i]));
}

/* Where only the send is on record, a handler may have taken it, and another been fatal. */
static void send_age_weigh(struct death *death)
{
	const struct event *send = death->last.signal;

	if (!send || !death->exit || death->last.delivery || send->signal.result != RESULT_SENT ||
	    death->signo == SIGKILL)
		return;
	if (event_gap(send, death->exit) > SHUTDOWN_TIME) {
		death->last.signal = NULL;
		death->doubt = NULL;
	} else if (event_gap(send, death->exit) > INTERRUPT_TIME) {
		death->doubt = death->doubt
				       ?: phrase("it lived on for %s after that send, so a later "
						 "signal may have ended it",
						 say_gap(send, death->exit));
	}
}

/* A signal that reached the same process again later was survived. */
static const struct event *unsurvived_send(const struct traffic *traffic, uint64_t last_alive)
{
	const struct event *newest = &traffic->pending[traffic->pending_count - 1];
	int signo = newest->signal.signo;

	if (!signal_is_fatal(signo) || newest->signal.result != RESULT_SENT)
		return NULL;
	if (signo == SIGKILL)
		return newest;
	if (last_alive > newest->time + PROMPT_TIME)
		return NULL;
	if (signo == SIGTERM || signo == SIGABRT)
		return newest;
	return signal_is_own(newest) || event_gap(&traffic->pending[0], newest) > PROMPT_TIME
		       ? NULL
		       : newest;
}

/* With no status on record, the best that can be named is a signal that should have been fatal. */
static int infer_signal(const struct death *death, uint64_t last_alive)
{
	const struct process *process = death->process;
	const struct event *latest = fatal_fault(process, 0).signal;

	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		const struct traffic *traffic = process->traffic[signo];
		const struct event *send = traffic && traffic->pending_count
						   ? unsurvived_send(traffic, last_alive)
						   : NULL;

		if (!send || process_action(process, signo) != ACTION_DEFAULT ||
		    (death->exit && event_gap(send, death->exit) > INTERRUPT_TIME))
			continue;
		if (signo == SIGKILL)
			return signo;
		if (!event_precedes(send, latest))
			latest = send;
	}
	return latest ? latest->signal.signo : 0;
}

bool death_reconstruct(struct death *death, const struct process *process,
		       const struct coverage *coverage, uint64_t last_alive)
{
	const struct event *exit = process->exit.event;

	*death = (struct death){ .process = process, .coverage = coverage, .exit = exit };
	death->code = exit ? exit->exit.code : -1;
	death->signo = exit && signal_is_valid(exit->exit.signo) ? exit->exit.signo : 0;

	bool inferred = !death->signo && death->code < 0;

	if (inferred)
		death->signo = infer_signal(death, last_alive);
	if (death->signo)
		find_fatal_signal(death);
	send_age_weigh(death);
	if (!exit && !death->last.signal)
		return false;
	death->time = (exit ?: death->last.signal)->time;
	death->first = death->last;
	if (inferred && death->signo) {
		death->exit = NULL;
		death->doubt = phrase("%s%s%s",
				      exit ? "its exit status is not on record"
				      : death->signo == SIGKILL
					      ? "no exit is on record"
					      : "no exit is on record, and it may have caught or "
						"ignored the signal",
				      death->doubt ? "; " : "", death->doubt ?: "");
	}
	death_trace_back(death);
	return true;
}
