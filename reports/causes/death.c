/* Works back from the end of a process to the signal that began it. */
#include "reports/causes/causes.h"

/* How long a crash reporter may take, where no stack shows that it is still running. */
#define CRASH_REPORT_TIME (10 * NS_PER_S)
/* A signal that is raised again this soon after being caught is the same one. */
#define PROMPT_TIME (2 * NS_PER_S)
/* The longest orderly shutdown: systemd's default patience. */
#define SHUTDOWN_TIME (90 * NS_PER_S)
/* Programs also survive SIGINT, SIGHUP and SIGQUIT, so these get less benefit of the doubt. */
#define INTERRUPT_TIME (5 * NS_PER_S)
#define RERAISES_MAX 4

static struct blow blow_of(const struct arrival *arrival)
{
	return (struct blow){ held(&arrival->signal), held(&arrival->delivery) };
}

static struct blow blow_of_fault(const struct fault *fault)
{
	if (!fault)
		return (struct blow){ 0 };
	return (struct blow){ held(&fault->arrival.signal), held(&fault->arrival.delivery),
			      fault->region };
}

static bool blow_was_caught(struct blow blow)
{
	if (blow.delivery)
		return blow.delivery->delivery.action == ACTION_HANDLER;
	return blow.signal && blow.signal->signal.action == ACTION_HANDLER;
}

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
			death->doubt = phrase("%s sent the same signal, and the evidence can't tell "
					      "which one arrived",
					      say_origin(&traffic->pending[i]));
}

static bool stack_has_function(const struct stack *stack, const char *function)
{
	for (uint32_t i = 0; function && stack && i < stack->depth; i++)
		if (!g_strcmp0(stack->frames[i]->function, function))
			return true;
	return false;
}

const struct stack *blow_stack(struct blow blow)
{
	const struct stack *taken = blow.delivery ? blow.delivery->stack : NULL;
	const char *top = taken && taken->depth ? taken->frames[0]->function : NULL;

	if (blow.signal->stack)
		return blow.signal->stack;
	/* A signal that was blocked when raised is delivered somewhere else. */
	return top && (strstr(top, "kill") || strstr(top, "raise")) ? taken : NULL;
}

/* How well a caught signal fits as the one whose handler is running at `event`; -1 if not. */
static int handler_fit(struct blow blow, const struct event *event, const struct stack *stack)
{
	const struct event *delivery = blow.delivery;

	if (!delivery || delivery->delivery.action != ACTION_HANDLER ||
	    delivery->tid != event->tid || !event_precedes(delivery, event))
		return -1;

	const struct frame *handler = delivery->delivery.handler_frame;
	const struct stack *faulted = blow.signal && blow.signal->via == VIA_FAULT
					      ? blow.signal->stack
					      : NULL;
	int fit = handler && stack_has_function(stack, handler->function) ? 2 : 0;

	if (faulted && faulted->depth && stack_has_function(stack, faulted->frames[0]->function))
		fit += 1;
	if (event->type == EVENT_SIGNAL && via_is_send(event->via) &&
	    event->signal.signo == delivery->delivery.signo)
		fit += 4;
	return fit;
}

struct blow death_running_handler(const struct process *process, const struct event *event,
				  const struct stack *stack)
{
	const struct thread *thread = process_thread(process, event->tid);
	struct blow best = { 0 };
	int best_fit = 0;

	for (int signo = -1; signo <= SIGNAL_MAX; signo++) {
		struct blow blow = { 0 };

		if (signo <= 0 && thread)
			blow = blow_of_fault(signo ? thread->nested : thread->fault);
		else if (signo > 0 && process->traffic[signo])
			blow = blow_of(&process->traffic[signo]->handled);

		int fit = handler_fit(blow, event, stack);

		if (fit > best_fit ||
		    (fit == best_fit && !event_precedes(blow.delivery, best.delivery))) {
			best = blow;
			best_fit = fit;
		}
	}
	return best;
}

/* Go turns a fault into a panic, which ends the process long after the handler has returned. */
static bool stack_may_follow_fault(const struct stack *stack)
{
	return !stack || stack->end != STACK_COMPLETE ||
	       stack_has_function(stack, "runtime.fatalpanic") ||
	       stack_has_function(stack, "runtime.fatalthrow");
}

static struct blow recent_fault(struct death *death, const struct event *event, pid_t tid)
{
	const struct thread *thread = process_thread(death->process, tid);
	struct blow blow = blow_of_fault(thread ? thread->fault : NULL);

	if (!blow_was_caught(blow) || !event_precedes(blow.signal, event) ||
	    event_gap(blow.signal, event) > CRASH_REPORT_TIME)
		return (struct blow){ 0 };
	if (event->type != EVENT_SIGNAL || event->signal.signo != blow.signal->signal.signo)
		death->doubt = "no stack shows that the handler of this fault is what ended the "
			       "process";
	return blow;
}

/* Shells and interpreters catch a signal, clean up outside the handler, and raise it again. */
static struct blow caught_earlier(struct death *death, const struct event *raised)
{
	const struct traffic *traffic = death->process->traffic[raised->signal.signo];
	struct blow blow = traffic ? blow_of(&traffic->handled) : (struct blow){ 0 };

	if (traffic && !event_precedes(blow.delivery, raised))
		blow = blow_of(&traffic->foreign);
	if (!event_precedes(blow.delivery, raised) ||
	    event_gap(blow.delivery, raised) > SHUTDOWN_TIME)
		return (struct blow){ 0 };
	if (event_gap(blow.delivery, raised) > PROMPT_TIME)
		death->doubt = phrase("it raised the signal again only %s after catching it",
				      say_gap(blow.delivery, raised));
	return blow;
}

/* A handler for a timer or a child that aborts has decided to: its signal is not the cause. */
static bool is_passed_on(struct blow caught, const struct event *raised)
{
	int signo = caught.delivery->delivery.signo;

	if (signo == raised->signal.signo)
		return true;
	if (!caught.signal || via_is_source(caught.signal->via))
		return false;
	return signal_is_own(caught.signal) ? signal_default_action(signo) == DEFAULT_CORE
					    : signal_is_fatal(signo);
}

/* The signal whose handling led to `blow`, if any did. */
static struct blow blow_before(struct death *death, struct blow blow)
{
	const struct event *signal = blow.signal;
	const struct stack *stack = blow_stack(blow);
	struct event at = *signal;
	struct blow before = { 0 };

	if (signal->via == VIA_FAULT || signal->via == VIA_SIGNAL_FRAME) {
		if (signal->via == VIA_SIGNAL_FRAME || stack_in_handler(stack))
			before = death_running_handler(death->process, signal, stack);
		return before.signal && before.signal->via == VIA_FAULT ? before
									: (struct blow){ 0 };
	}
	if (!signal_is_own(signal))
		return before;
	at.tid = signal->signal.sender_tid ?: signal->tid;
	if (stack_in_handler(stack))
		before = death_running_handler(death->process, &at, stack);
	if (before.delivery && !is_passed_on(before, signal))
		before = (struct blow){ 0 };
	if (!before.delivery)
		before = caught_earlier(death, signal);
	if (!before.delivery && stack_may_follow_fault(stack) &&
	    signal_default_action(signal->signal.signo) == DEFAULT_CORE)
		before = recent_fault(death, signal, at.tid);
	return before;
}

static bool asks_to_end(const struct event *signal, int signo)
{
	return signo == SIGTERM || signo == SIGINT || signo == SIGHUP || signo == SIGQUIT ||
	       (signal && (signal->via == VIA_PARENT_DEATH || signal->via == VIA_LIMIT));
}

/* The signal of this number that was taken last, or may have been read unseen. */
static struct blow request_to_end(const struct death *death, int signo)
{
	const struct traffic *traffic = death->process->traffic[signo];
	struct blow blow = blow_of(&traffic->handled);

	if (!blow.delivery && traffic->pending_count) {
		const struct event *pending = &traffic->pending[traffic->pending_count - 1];

		if (pending->from != FROM_BPF || death->coverage->depth != DEPTH_FULL)
			blow.signal = pending;
	}

	const struct event *at = blow.delivery ?: blow.signal;
	bool patient = signo == SIGTERM || death->code == 128 + signo;

	if (!at || !asks_to_end(blow.signal, signo) ||
	    event_gap(at, death->exit) > (patient ? SHUTDOWN_TIME : INTERRUPT_TIME))
		return (struct blow){ 0 };
	return blow;
}

static void find_signal_before_exit(struct death *death)
{
	const struct event *exit = death->exit, *latest = NULL;

	if (stack_in_handler(exit->stack)) {
		death->first = death_running_handler(death->process, exit, exit->stack);
		if (death->first.delivery &&
		    (death_via(death) == VIA_FAULT ||
		     asks_to_end(death->first.signal, death->first.delivery->delivery.signo)))
			return;
		death->first = (struct blow){ 0 };
	}
	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		if (!death->process->traffic[signo])
			continue;

		struct blow blow = request_to_end(death, signo);
		const struct event *at = blow.delivery ?: blow.signal;

		if (at && !event_precedes(at, latest)) {
			death->first = blow;
			latest = at;
		}
	}
	if (!latest && death->code == 2 && (stack_has_function(exit->stack, "runtime.exit") ||
					    stack_has_function(exit->stack, "runtime.exit.abi0")))
		death->first = recent_fault(death, exit, exit->tid);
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
	} else if (death->code >= 0) {
		find_signal_before_exit(death);
	}
	for (int i = 0; i < RERAISES_MAX && death->signo && death->first.signal; i++) {
		struct blow before = blow_before(death, death->first);

		if (!before.delivery && !before.signal)
			break;
		death->first = before;
	}
	return true;
}
