/* Pairs each delivery with the signal that it took. This runs for every signal of a storm. */
#include "core/model/internal.h"

void held_clear(struct event *slot)
{
	if (slot->type == EVENT_SIGNAL) {
		identity_unref(slot->signal.sender);
		g_free((char *)slot->signal.syscall);
		g_free((char *)slot->signal.object);
	} else if (slot->type == EVENT_DELIVERY) {
		g_free((char *)slot->delivery.syscall);
	} else {
		return;
	}
	stack_unref(slot->stack);
	*slot = (struct event){ 0 };
}

/* Into a slot that holds nothing. */
static void held_fill(struct event *slot, const struct event *event)
{
	*slot = *event;
	stack_ref(slot->stack);
	if (event->type == EVENT_SIGNAL) {
		identity_ref(slot->signal.sender);
		slot->signal.syscall = g_strdup(event->signal.syscall);
		slot->signal.object = g_strdup(event->signal.object);
	} else {
		slot->delivery.syscall = g_strdup(event->delivery.syscall);
	}
}

void arrival_clear(struct arrival *arrival)
{
	held_clear(&arrival->signal);
	held_clear(&arrival->delivery);
}

void fault_free(struct fault *fault)
{
	if (!fault)
		return;
	arrival_clear(&fault->arrival);
	event_unref(fault->region);
	g_free(fault);
}

void traffic_discard_pending(struct traffic *traffic)
{
	while (traffic && traffic->pending_count)
		held_clear(&traffic->pending[--traffic->pending_count]);
}

void traffic_forget_handled(struct traffic *traffic)
{
	arrival_clear(&traffic->handled);
	arrival_clear(&traffic->foreign);
}

void traffic_free(struct traffic *traffic)
{
	if (!traffic)
		return;
	traffic_discard_pending(traffic);
	traffic_forget_handled(traffic);
	arrival_clear(&traffic->defaulted);
	held_clear(&traffic->ignored);
	g_free(traffic);
}

static struct traffic *traffic_ensure(struct process *process, int signo)
{
	if (!process->traffic[signo])
		process->traffic[signo] = g_new0(struct traffic, 1);
	return process->traffic[signo];
}

static struct event pending_take(struct traffic *traffic, unsigned index)
{
	struct event taken = traffic->pending[index];

	traffic->pending_count--;
	memmove(&traffic->pending[index], &traffic->pending[index + 1],
		(traffic->pending_count - index) * sizeof(taken));
	return taken;
}

static void pending_drop(struct traffic *traffic, unsigned index)
{
	struct event dropped = pending_take(traffic, index);

	held_clear(&dropped);
}

/* A traced process is sent even the signals that it ignores. */
static void pending_ignore(struct traffic *traffic, unsigned index)
{
	struct event taken = pending_take(traffic, index);

	if (!signal_is_fatal(taken.signal.signo)) {
		held_clear(&taken);
		return;
	}
	held_clear(&traffic->ignored);
	traffic->ignored = taken;
	traffic->ignored.signal.result = RESULT_IGNORED;
}

/* The thread whose private queue holds the signal, or 0 for the process's shared one. */
static pid_t queue_of(const struct event *signal)
{
	return signal->signal.scope == SCOPE_THREAD ? signal->tid : 0;
}

static int pending_find(const struct traffic *traffic, pid_t queue)
{
	for (unsigned i = 0; i < traffic->pending_count; i++)
		if (queue_of(&traffic->pending[i]) == queue)
			return i;
	return -1;
}

/* Some sources report a send only once its call returns, by when it may have been delivered. */
static bool arrival_adopt(struct arrival *arrival, const struct event *signal)
{
	const struct event *delivery = held(&arrival->delivery);

	if (!delivery || held(&arrival->signal) || signal->holder ||
	    signal->time > delivery->time || (queue_of(signal) && signal->tid != delivery->tid))
		return false;
	held_fill(&arrival->signal, signal);
	return true;
}

static void pending_add(struct traffic *traffic, const struct event *signal)
{
	if (arrival_adopt(&traffic->defaulted, signal) || arrival_adopt(&traffic->handled, signal))
		return;

	/* A standard signal is queued only if none was, so the one before it was taken unseen. */
	if (signal->signal.signo <= SIGSYS && signal->signal.result != RESULT_SENT &&
	    !signal->holder) {
		int stale = pending_find(traffic, queue_of(signal));

		if (stale >= 0)
			pending_drop(traffic, stale);
	}
	if (traffic->pending_count == PENDING_MAX)
		pending_drop(traffic, PENDING_MAX - 1);
	held_fill(&traffic->pending[traffic->pending_count++], signal);
}

/* A region waits in `nested`, alone, for the fault that follows it. */
void traffic_add_region(struct process *process, const struct event *region)
{
	struct thread *thread = thread_ensure(process, region->tid);

	fault_free(thread->nested);
	thread->nested = g_new0(struct fault, 1);
	thread->nested->region = event_copy(region);
}

static void fault_add(struct process *process, const struct event *signal)
{
	struct thread *thread = thread_ensure(process, signal->tid);
	struct fault *fault = g_steal_pointer(&thread->nested);

	if (!fault || held(&fault->arrival.signal)) {
		fault_free(fault);
		fault = g_new0(struct fault, 1);
	}
	held_fill(&fault->arrival.signal, signal);
	if (signal->via == VIA_SIGNAL_FRAME || stack_in_handler(signal->stack)) {
		thread->nested = fault;
	} else {
		fault_free(thread->fault);
		thread->fault = fault;
	}
}

void traffic_add_signal(struct process *process, const struct event *signal)
{
	enum signal_result result = signal->signal.result;

	if (!signal_is_valid(signal->signal.signo))
		return;
	if (result == RESULT_OVERFLOW) {
		held_clear(&process->overflow);
		held_fill(&process->overflow, signal);
	} else if (result == RESULT_IGNORED && signal_is_fatal(signal->signal.signo)) {
		struct event *ignored = &traffic_ensure(process, signal->signal.signo)->ignored;

		held_clear(ignored);
		held_fill(ignored, signal);
	} else if (result != RESULT_QUEUED && result != RESULT_INFO_LOST && result != RESULT_SENT) {
		return;
	} else if (signal->via == VIA_FAULT || signal->via == VIA_SIGNAL_FRAME) {
		fault_add(process, signal);
	} else {
		pending_add(traffic_ensure(process, signal->signal.signo), signal);
	}
}

static bool fault_deliver(struct process *process, const struct event *delivery)
{
	const struct thread *thread = process_thread(process, delivery->tid);
	struct fault *fault = thread ? thread->nested ?: thread->fault : NULL;

	if (!fault || held(&fault->arrival.delivery) || !held(&fault->arrival.signal) ||
	    fault->arrival.signal.signal.signo != delivery->delivery.signo)
		return false;
	held_fill(&fault->arrival.delivery, delivery);
	return true;
}

/* Go raises a fatal signal again while its handler is still in place, and so catches it twice. */
static void keep_foreign(struct traffic *traffic, const struct event *next)
{
	if (!signal_is_own(next)) {
		arrival_clear(&traffic->foreign);
	} else if (!signal_is_own(held(&traffic->handled.signal))) {
		arrival_clear(&traffic->foreign);
		traffic->foreign = traffic->handled;
		traffic->handled = (struct arrival){ 0 };
	}
}

void traffic_add_delivery(struct process *process, const struct event *delivery)
{
	if (fault_deliver(process, delivery))
		return;

	enum action action = delivery->delivery.action;
	struct traffic *traffic = traffic_ensure(process, delivery->delivery.signo);
	struct arrival *arrival = action == ACTION_HANDLER || action == ACTION_READ
					  ? &traffic->handled
					  : &traffic->defaulted;
	int index = pending_find(traffic, delivery->tid);

	if (index < 0)
		index = pending_find(traffic, 0);
	if (action == ACTION_IGNORE) {
		if (index >= 0)
			pending_ignore(traffic, index);
		return;
	}
	/* Every thread of a dying process reports a SIGKILL; only the first had a sender. */
	if (index < 0 && delivery->delivery.signo == SIGKILL)
		return;
	if (arrival == &traffic->handled)
		keep_foreign(traffic, index >= 0 ? &traffic->pending[index] : NULL);
	arrival_clear(arrival);
	if (index >= 0)
		arrival->signal = pending_take(traffic, index);
	held_fill(&arrival->delivery, delivery);
}
