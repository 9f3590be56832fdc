/* Signals that keep a thread from getting on. */
#include "reports/findings/findings.h"

/* One interruption is how an alarm is meant to work. */
#define INTERRUPTIONS_MIN 3
#define RESTARTS_MIN 20
#define FAULTS_MIN 100
/*
 * Collectors and JITs also fault at one place again and again, but do work in between. On a busy
 * host a loop waits for a CPU in between, so only a share of its repeats must be quick.
 */
#define QUICK_NS (5 * NS_PER_MS)
#define QUICK_ONE_IN 5
#define NESTING_MIN 32
#define SIGNAL_FRAME_MIN 512

static const struct event *signal_taken(const struct inspection *inspection,
					const struct event *delivery)
{
	const struct traffic *traffic = inspection->process->traffic[delivery->delivery.signo];

	if (!traffic)
		return NULL;

	const struct arrival *arrival = delivery->delivery.action == ACTION_HANDLER
						? &traffic->handled
						: &traffic->defaulted;

	return arrival->delivery.id == delivery->id ? held(&arrival->signal) : NULL;
}

static bool call_is_one_of(const char *call, const char *const *names)
{
	return call && g_strv_contains(names, call);
}

void interrupted_syscalls(const struct inspection *inspection, const struct event *event)
{
	static const char *const waits_for_signal[] = { "pause", "rt_sigsuspend", "sigsuspend",
							NULL };
	const struct delivery_event *delivery = &event->delivery;

	if (delivery->interruption != INTERRUPTED_EINTR ||
	    call_is_one_of(delivery->syscall, waits_for_signal))
		return;

	const struct event *signal = signal_taken(inspection, event);
	const struct step *trace = &inspection->process->trace;
	const char *call = delivery->syscall ?: "a call";
	bool by_tracer = trace->event && delivery->action != ACTION_HANDLER &&
			 !signal_is_fatal(delivery->signo);

	if (!by_tracer &&
	    (!signal || !via_is_source(signal->via) || delivery->action != ACTION_HANDLER))
		return;

	struct signal_counts *counts = counts_of(inspection->counts, delivery->signo);
	const struct source *source =
		by_tracer ? NULL : process_source(inspection->process, signal);
	/* A descriptor's signal, or a single alarm, is there to end the wait. */
	bool periodic = by_tracer || (source && source->latest.event->type == EVENT_TIMER
					      ? source->latest.event->timer.interval_ns
					      : delivery->signo == SIGPROF);
	struct verdict *finding =
		finding_open(inspection, "interrupted-syscalls", delivery->signo, call,
			     ++counts->interruptions >= INTERRUPTIONS_MIN && periodic);

	if (!finding)
		return;
	if (by_tracer) {
		verdict_blame(finding, trace->actor, trace->event);
		verdict_cite_step(finding, trace);
	}
	verdict_say(finding, "%s failed with EINTR because of %s from %s.", call,
		    signal_label(delivery->signo),
		    by_tracer ? phrase("the tracing by %s", say_who(trace->actor))
			      : finding_blame_source(inspection, finding, signal));
	verdict_cite(finding, event, say_stack(event->stack), "%s was interrupted", call);
	verdict_detail(finding, "syscall", text_json(delivery->syscall));
	verdict_advise(finding, "retry %s on EINTR, or block %s around it%s.", call,
		       signal_name(delivery->signo),
		       delivery->flags & SA_RESTART ? "; SA_RESTART does not cover this call"
						    : ", or install the handler with SA_RESTART");
}

/* Returns the length of the run, which begins anew unless the event is `alike`. */
static uint64_t run_extend(struct run *run, const struct event *event, bool alike, uint64_t place)
{
	if (!alike || !run->count || run->tid != event->tid)
		*run = (struct run){ .tid = event->tid };
	run->quick += run->count && event->time - run->last <= QUICK_NS;
	run->last = event->time;
	run->place = place;
	return ++run->count;
}

void restart_loop(const struct inspection *inspection, const struct event *event)
{
	/* These lose their work at each restart; a blocking read only goes on waiting. */
	static const char *const start_over[] = { "clone", "clone3", "fork", "vfork", NULL };
	const struct delivery_event *delivery = &event->delivery;
	struct signal_counts *counts = inspection->counts->signals[delivery->signo];

	if (!counts)
		return;
	if (delivery->interruption != INTERRUPTED_RESTART) {
		if (counts->restarts.tid == event->tid)
			counts->restarts.count = 0;
		return;
	}

	const struct event *signal = signal_taken(inspection, event);
	const char *call = delivery->syscall ?: "a call";
	bool futile = call_is_one_of(call, start_over);
	struct verdict *finding;

	if (!signal || !via_is_source(signal->via) ||
	    run_extend(&counts->restarts, event, counts->restarts.place == delivery->sp,
		       delivery->sp) < RESTARTS_MIN ||
	    !(finding = finding_open(inspection, "restart-loop", delivery->signo, call, futile)))
		return;
	finding->count = counts->restarts.count;
	verdict_say(finding, "%s is restarted again and again by %s from %s, without completing.%s",
		    call, signal_label(delivery->signo),
		    finding_blame_source(inspection, finding, signal),
		    futile ? "" : " That is harmless if it is only waiting.");
	verdict_cite(finding, event, say_stack(event->stack), "%s was restarted %s in a row", call,
		     say_times(RESTARTS_MIN));
	verdict_detail(finding, "syscall", text_json(delivery->syscall));
	verdict_advise(finding,
		       "block %s around the call, or signal less often than the call "
		       "takes.",
		       signal_name(delivery->signo));
}

void restart_ended(const struct inspection *inspection, const struct event *event)
{
	for (int signo = 1; signo <= SIGNAL_MAX; signo++)
		if (inspection->counts->signals[signo])
			inspection->counts->signals[signo]->restarts.count = 0;
}

static struct verdict *loop_open(const struct inspection *inspection, int signo, uint64_t count)
{
	struct verdict *finding = finding_open(inspection, "signal-loop", signo, NULL, true);
	const struct step *handler = &inspection->process->dispositions[signo].handler;

	if (finding) {
		finding->count = count;
		verdict_blame_step(finding, handler);
		verdict_cite_step(finding, handler);
	}
	return finding;
}

void fault_loop(const struct inspection *inspection, const struct event *event)
{
	const struct signal_event *fault = &event->signal;
	struct run *run = &inspection->counts->faults;
	struct verdict *finding;

	if (event->via != VIA_FAULT || fault->signo == SIGTRAP)
		return;

	uint64_t count = run_extend(
		run, event, run->place == fault->ip && run->address == fault->address, fault->ip);

	run->address = fault->address;
	if (count < FAULTS_MIN || run->quick * QUICK_ONE_IN < count ||
	    !(finding = loop_open(inspection, fault->signo, count)))
		return;
	verdict_say(finding,
		    "The same instruction keeps faulting at 0x%" PRIx64 ": its handler for "
		    "%s returns without curing the fault.",
		    fault->address, signal_label(fault->signo));
	verdict_cite_signal(finding, event);
	verdict_advise(finding, "have the handler pass on faults that are not its own, or restore "
				"the default action before it returns.");
}

void handler_nesting(const struct inspection *inspection, const struct event *event)
{
	const struct delivery_event *delivery = &event->delivery;
	struct verdict *finding;

	if (delivery->action != ACTION_HANDLER)
		return;
	/* A timer also finds a recursion ever deeper, but only inside a handler if it may nest. */
	if (delivery->handler ? !(delivery->flags & SA_NODEFER)
			      : !signal_is_own(signal_taken(inspection, event)))
		return;

	struct run *run = &counts_of(inspection->counts, delivery->signo)->nesting;
	uint64_t count =
		run_extend(run, event, delivery->sp + SIGNAL_FRAME_MIN <= run->place, delivery->sp);

	if (count < NESTING_MIN || !(finding = loop_open(inspection, delivery->signo, count)))
		return;
	verdict_say(finding, "The handler for %s is entered again before it returns, ever deeper.",
		    signal_label(delivery->signo));
	verdict_cite_delivery(finding, event);
	verdict_advise(finding, "install it without SA_NODEFER.");
}
