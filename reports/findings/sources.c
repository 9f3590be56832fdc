/* Timers and descriptors whose signals go astray, or will. */
#include "reports/findings/findings.h"

/* Programs block signals briefly all the time. */
#define BLOCKED_TIME (50 * NS_PER_MS)
#define BLOCKED_PERIODS 5
#define LONG_BLOCKED_TIME (2 * NS_PER_S)

static const struct source *source_of(const struct process *process, unsigned index)
{
	return &g_array_index(process->sources, struct source, index);
}

static bool repeats(const struct source *source)
{
	const struct event *latest = source->latest.event;

	return latest->type == EVENT_DESCRIPTOR || latest->timer.interval_ns;
}

/* Exec deletes POSIX timers and keeps SIG_IGN. Perf events can fire inside exec itself. */
static bool would_kill_after_exec(const struct source *source, const struct process *process,
				  uint64_t time)
{
	const struct event *latest = source->latest.event;
	int signo = source_signo(source);

	if (!source_is_live(source, process, time) || !signal_is_fatal(signo) ||
	    process_action(process, signo) == ACTION_IGNORE)
		return false;
	if (latest->type == EVENT_TIMER)
		return latest->timer.kind != TIMER_POSIX;
	return latest->via != VIA_PERF_EVENT_OPEN &&
	       (!latest->descriptor.close_on_exec || source_is_perf(source));
}

static struct verdict *report_exec_hazard(const struct inspection *inspection,
					  const struct source *source, bool warning)
{
	const struct event *latest = source->latest.event;
	int signo = source_signo(source);
	struct verdict *finding = finding_open(inspection, "exec-hazard", signo, NULL, warning);

	if (!finding)
		return NULL;
	verdict_blame_step(finding, &source->armed);
	verdict_cite_step(finding, source->armed.event ? &source->armed : &source->latest);
	if (latest->type == EVENT_TIMER)
		verdict_advise(finding, "disarm it before any exec, or use timer_create.");
	else if (source_is_perf(source))
		verdict_advise(finding, "disable the event before any exec, or open it with "
					"remove_on_exec.");
	else
		verdict_advise(finding, "clear O_ASYNC before any exec.");
	return finding;
}

/* An alarm that has no handler is a deliberate time limit on the next program. */
void exec_hazard_met(const struct inspection *inspection, const struct event *event)
{
	const struct process *process = inspection->process;

	for (unsigned i = 0; i < process->sources->len; i++) {
		const struct source *source = source_of(process, i);
		struct verdict *finding;

		if (!would_kill_after_exec(source, process, event->time) ||
		    process_action(process, source_signo(source)) != ACTION_HANDLER ||
		    !(finding = report_exec_hazard(inspection, source, true)))
			continue;
		verdict_say(finding,
			    "%s was left armed across an exec, which reset the handler of "
			    "%s.",
			    say_capital(say_source(source->latest.event)),
			    signal_label(finding->signo));
		verdict_cite_step(finding, &(struct step){ event, process->identity });
	}
}

void exec_hazard(const struct inspection *inspection)
{
	const struct process *process = inspection->process;

	for (unsigned i = 0; !inspection->death && i < process->sources->len; i++) {
		const struct source *source = source_of(process, i);
		struct verdict *finding;

		if (would_kill_after_exec(source, process, inspection->time) &&
		    (finding = report_exec_hazard(inspection, source, inspection->checkup)))
			verdict_say(finding,
				    "%s would outlive an exec, and its %s would then kill "
				    "the new program.",
				    say_capital(say_source(source->latest.event)),
				    signal_label(finding->signo));
	}
}

static void cite_mask_origin(const struct process *process, struct verdict *finding, bool ignored)
{
	const struct step *action = &process->dispositions[finding->signo].action;
	const struct event *exec = process->exec.event, *fork = process->fork.event;
	uint64_t bit = SIGNAL_BIT(finding->signo);
	const char *what = ignored ? "SIG_IGN" : "The mask";

	if (ignored)
		verdict_cite_step(finding, action);
	if (exec && (ignored ? exec->exec.ignored : exec->exec.blocked) & bit) {
		verdict_say(finding, "%s was inherited through exec from %s.", what,
			    exec->snapshot ? "whatever started the recorder"
					   : say_name(process->exec.actor));
		verdict_cite_step(finding, &process->exec);
	} else if (fork && !exec &&
		   (ignored ? event_precedes(action->event, fork) : !!(fork->fork.blocked & bit))) {
		verdict_say(finding, "%s was inherited from %s.", what,
			    say_who(process->fork.actor));
		verdict_cite_step(finding, &process->fork);
	}
}

static void report_blocked(const struct inspection *inspection, const struct source *source,
			   const struct event *witness, bool ignored)
{
	int signo = source_signo(source);
	struct verdict *finding = finding_open(inspection, "signal-blocked", signo, NULL, true);

	if (!finding)
		return;
	verdict_say(finding, "%s keeps sending %s, which is %s, so no handler sees it.",
		    say_capital(say_source(source->latest.event)), signal_label(signo),
		    ignored ? "ignored" : "blocked");
	verdict_cite_step(finding, &source->armed);
	verdict_cite_signal(finding, witness);
	cite_mask_origin(inspection->process, finding, ignored);
	if (ignored)
		verdict_blame_step(finding, &inspection->process->dispositions[signo].action);
	verdict_advise(finding,
		       "%s %s in the code that arms the source; do not count on what was "
		       "inherited.",
		       ignored ? "install a handler for" : "unblock", signal_name(signo));
}

static bool waited_long(const struct source *source, const struct event *since, uint64_t now)
{
	const struct event *latest = source->latest.event;
	uint64_t period = latest->type == EVENT_TIMER ? latest->timer.interval_ns : 0;
	uint64_t waited = now - MIN(now, since->time);

	return waited >= BLOCKED_TIME && waited / BLOCKED_PERIODS >= period;
}

/* By the threads' own masks, for sources that are never shown a blocked signal. */
static bool pending_in_every_thread(const struct process *process, int signo)
{
	GHashTableIter threads;
	const struct thread *thread;
	bool pending = false;

	g_hash_table_iter_init(&threads, process->threads);
	while (g_hash_table_iter_next(&threads, NULL, (void **)&thread)) {
		const struct event *state = thread->state.event;

		if (!state || !(state->thread.blocked & SIGNAL_BIT(signo)))
			return false;
		pending |= !!(state->thread.pending & SIGNAL_BIT(signo));
	}
	return pending;
}

static void review_source(const struct inspection *inspection, const struct source *source)
{
	const struct process *process = inspection->process;
	int signo = source_signo(source);
	const struct traffic *traffic = process->traffic[signo];
	const struct event *pending = traffic && traffic->pending_count ? traffic->pending : NULL;
	const struct event *ignored = traffic ? held(&traffic->ignored) : NULL;
	const struct event *action = process->dispositions[signo].action.event;
	const struct event *armed = source->armed.event;
	bool timer = armed->type == EVENT_TIMER;
	uint64_t generated = counts_of(inspection->counts, signo)->generated;

	if (process_action(process, signo) == ACTION_IGNORE) {
		/* Ignoring the signal is also how a profiler shuts down. */
		if (inspection->checkup ||
		    ((timer || generated > BLOCKED_PERIODS) &&
		     waited_long(source, event_precedes(armed, action) ? action : armed,
				 inspection->time)))
			report_blocked(inspection, source, ignored, true);
	} else if (pending) {
		if (pending->signal.blocked && source_fits(source, pending) &&
		    (timer || (signo <= SIGSYS && generated > BLOCKED_PERIODS)) &&
		    waited_long(source, pending, inspection->time))
			report_blocked(inspection, source, pending, false);
	} else if (!traffic && pending_in_every_thread(process, signo) &&
		   (inspection->checkup || waited_long(source, armed, inspection->time))) {
		report_blocked(inspection, source, NULL, false);
	}
}

void signal_blocked(const struct inspection *inspection)
{
	const struct process *process = inspection->process;

	for (unsigned i = 0; i < process->sources->len; i++) {
		const struct source *source = source_of(process, i);

		if (source->armed.event && repeats(source) &&
		    source_is_live(source, process, inspection->time))
			review_source(inspection, source);
	}

	/* At light depth the signals themselves may be all that shows of an interval timer. */
	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		const struct traffic *traffic = process->traffic[signo];
		const struct signal_counts *counts = inspection->counts->signals[signo];

		if (!traffic || !counts || counts->generated <= BLOCKED_PERIODS ||
		    counts->delivered)
			continue;

		const struct event *signal =
			traffic->pending_count && counts->merged >= BLOCKED_PERIODS
				? traffic->pending
				: held(&traffic->ignored);

		if (!signal || signal->via != VIA_ITIMER || process_source(process, signal))
			continue;

		struct event timer = { .type = EVENT_TIMER, .timer = { .signo = signo } };

		report_blocked(inspection, &(struct source){ .latest = { &timer } }, signal,
			       signal->signal.result == RESULT_IGNORED);
	}
}

void blocked_for_long(const struct inspection *inspection, const struct event *event)
{
	const struct traffic *traffic = inspection->process->traffic[event->delivery.signo];
	const struct event *pending = traffic && traffic->pending_count ? traffic->pending : NULL;

	if (!pending || !pending->signal.blocked || !via_is_timer(pending->via) ||
	    event->delivery.action != ACTION_HANDLER ||
	    event_gap(pending, event) < LONG_BLOCKED_TIME || traffic->pending_count > 1)
		return;

	const struct source *source = process_source(inspection->process, pending);

	if (source && repeats(source) && waited_long(source, pending, event->time))
		report_blocked(inspection, source, pending, false);
}
