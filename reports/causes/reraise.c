/* Works back from an exit or a raised signal to the signal that a handler passed on. */
#include "reports/causes/blow.h"

#define RERAISES_MAX 4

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
	const struct stack *faulted =
		blow.signal && blow.signal->via == VIA_FAULT ? blow.signal->stack : NULL;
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

/* Audit shows no deliveries, but a process that outlived a fatal signal must have caught it. */
static struct blow sent_earlier(struct death *death, const struct event *raised)
{
	const struct traffic *traffic = death->process->traffic[raised->signal.signo];

	for (int i = traffic ? (int)traffic->pending_count - 1 : -1; i >= 0; i--) {
		const struct event *send = &traffic->pending[i];

		if (send->signal.result != RESULT_SENT || signal_is_own(send) ||
		    event_gap(send, raised) > SHUTDOWN_TIME)
			continue;
		death->doubt =
			"audit does not show that a handler caught the first signal and raised "
			"the second";
		return (struct blow){ send };
	}
	return (struct blow){ 0 };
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
	return before.signal || before.delivery ? before : sent_earlier(death, signal);
}

static bool asks_to_end(const struct event *signal, int signo)
{
	/* Watchdogs such as systemd's and gunicorn's send this one. */
	if (signo == SIGABRT)
		return signal && via_is_send(signal->via) && !signal_is_own(signal);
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
	if (!latest && death->code == 2 &&
	    (stack_has_function(exit->stack, "runtime.exit") ||
	     stack_has_function(exit->stack, "runtime.exit.abi0")))
		death->first = recent_fault(death, exit, exit->tid);
}

void death_trace_back(struct death *death)
{
	if (!death->signo && death->code >= 0)
		find_signal_before_exit(death);
	for (int i = 0; i < RERAISES_MAX && death->signo && death->first.signal; i++) {
		struct blow before = blow_before(death, death->first);

		if (!before.delivery && !before.signal)
			break;
		death->first = before;
	}
}
