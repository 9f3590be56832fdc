/* Timers and descriptors whose signal found no handler. */
#include "reports/causes/causes.h"

/* The kernel sends the substitute SIGIO in the same breath as it refuses the real signal. */
#define SUBSTITUTE_TIME (10 * NS_PER_MS)

static const char *say_fatal_source(const struct death *death)
{
	const struct source *source = process_source(death->process, death->first.signal);

	return source ? say_source(source->latest.event) : say_origin(death->first.signal);
}

static bool armed_after(const struct death *death, const struct event *reset)
{
	const struct source *source = process_source(death->process, death->first.signal);

	return source && source->armed.event && !source->armed.event->snapshot &&
	       event_precedes(reset, source->armed.event);
}

bool handler_reset(const struct death *death, struct verdict *verdict)
{
	if (!via_is_source(death_via(death)) || death_was_passed_on(death))
		return false;

	const struct process *process = death->process;
	const struct disposition *disposition = &process->dispositions[death->signo];
	const struct event *reset = disposition->action.event;
	bool one_shot = reset && reset->via == VIA_KERNEL;
	const struct source *source = process_source(process, death->first.signal);

	if (process_action(process, death->signo) == ACTION_HANDLER)
		reset = NULL;
	else if (!reset || reset->sigaction.action != ACTION_DEFAULT ||
		 (!one_shot && armed_after(death, reset)))
		return false;
	verdict_headline(verdict, ", after its handler was removed");
	verdict_say(verdict, "%s while %s was still signalling.",
		    one_shot ? "The handler was installed with SA_RESETHAND, so it ran only once"
			     : "The default action was restored",
		    say_fatal_source(death));
	if (!event_precedes(disposition->handler.event, process->exec.event))
		verdict_cite_step(verdict, &disposition->handler);
	if (source)
		verdict_cite_step(verdict, &source->armed);
	if (one_shot) {
		blame_setting(death, verdict, &disposition->handler, "installed the handler");
		verdict_cite_step(verdict, &disposition->action);
		verdict_advise(verdict, "install it with sigaction and without SA_RESETHAND; "
					"signal() sets that flag in strict ISO C builds.");
	} else {
		blame_setting(death, verdict, reset ? &disposition->action : &(struct step){ 0 },
			      "reset the handler");
		verdict_advise(verdict,
			       "stop %s first, and leave SIG_IGN in place of the handler, "
			       "since a signal may still be on its way.",
			       say_fatal_source(death));
	}
	return true;
}

static void unhandled(const struct death *death, struct verdict *verdict)
{
	const char *label = signal_label(death->first.signal->signal.signo);

	verdict_headline(verdict, " from %s", say_fatal_source(death));
	verdict_say(verdict, "%s sent %s, %s.", say_capital(say_fatal_source(death)), label,
		    death_was_passed_on(death) ? "and the handler only raised it again"
					       : "which had no handler");
	blame_origin(death, verdict);
	verdict_advise(verdict, "install a handler for %s before arming it%s.", label,
		       death_via(death) == VIA_ITIMER && death->signo == SIGALRM
			       ? "; if this is a deliberate time limit, the work took too long"
			       : "");
}

/* Whether nothing tells if the source is older than an exec that the watch saw. */
static bool age_is_unknown(const struct death *death)
{
	const struct event *exec = death->process->exec.event;

	return exec && !exec->snapshot && death->coverage->depth != DEPTH_FULL &&
	       death->first.signal->from != FROM_BPF && death_via(death) == VIA_ITIMER &&
	       !process_source(death->process, death->first.signal);
}

bool unhandled_timer(const struct death *death, struct verdict *verdict)
{
	if (!via_is_timer(death_via(death)) || age_is_unknown(death))
		return false;
	unhandled(death, verdict);
	return true;
}

bool unhandled_fd_signal(const struct death *death, struct verdict *verdict)
{
	if (!via_is_descriptor(death_via(death)))
		return false;
	/* One that went unseen may be older than an exec, or meant to send another signal. */
	if (death->coverage->depth != DEPTH_FULL &&
	    !process_source(death->process, death->first.signal))
		return false;
	unhandled(death, verdict);
	return true;
}

/* A descriptor set to a real-time signal sends SIGIO for no other reason. */
static const struct source *overflowed_source(const struct death *death,
					      const struct event *refused)
{
	const struct process *process = death->process;

	if (refused)
		return process_source(process, refused);
	if (process_source(process, death->first.signal))
		return NULL;
	for (int signo = SIGSYS + 1; signo <= SIGNAL_MAX; signo++) {
		const struct source *source = process_live_source(process, signo, death->time);

		if (source && source->latest.event->type == EVENT_DESCRIPTOR)
			return source;
	}
	return NULL;
}

bool signal_queue_overflow(const struct death *death, struct verdict *verdict)
{
	const struct event *refused = held(&death->process->overflow);

	if (death_via(death) != VIA_DESCRIPTOR || death->signo != SIGIO)
		return false;
	if (refused && (refused->via != VIA_DESCRIPTOR ||
			event_gap(refused, death->first.signal) > SUBSTITUTE_TIME))
		refused = NULL;

	const struct source *source = overflowed_source(death, refused);
	const struct step *limit = &death->process->limits[RLIMIT_SIGPENDING];

	if (!refused && !source)
		return false;

	int signo = refused ? refused->signal.signo : source_signo(source);

	verdict_headline(verdict, ", because its signal queue was full");
	verdict_say(verdict,
		    "%s kept sending %s, which was not being taken. At RLIMIT_SIGPENDING%s the "
		    "kernel fell back to SIGIO, which had no handler.",
		    say_capital(source ? say_source(source->latest.event) : say_origin(refused)),
		    signal_label(signo),
		    limit->event ? phrase(" (%s)",
					  say_limit(RLIMIT_SIGPENDING, limit->event->limit.soft))
				 : "");
	blame_setting(death, verdict, source ? &source->armed : &(struct step){ 0 }, "armed it");
	verdict_cite_step(verdict, limit);
	verdict_cite(verdict, refused, refused && refused->signal.blocked ? "blocked" : NULL,
		     "the full queue refused %s", signal_label(signo));
	verdict_detail(verdict, "queued_signo", json_integer(signo));
	if (!refused)
		verdict_doubt(verdict, "only the bpf back end sees the queue refuse a signal");
	verdict_advise(verdict,
		       "do not leave %s blocked while the descriptor is armed, and handle "
		       "SIGIO as the sign of an overflow.",
		       signal_label(signo));
	return true;
}
