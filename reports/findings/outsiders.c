/* What other processes did to a process, or tried to. */
#include "reports/findings/findings.h"

/* Stopping a process just before killing it is a common way to freeze it first. */
#define FORGOTTEN_TIME NS_PER_S

static void stop_set(struct counts *counts, const struct event *event)
{
	event_unref(counts->stop);
	counts->stop = event ? event_copy(event) : NULL;
}

void follow_stops(const struct inspection *inspection, const struct event *event)
{
	struct counts *counts = inspection->counts;

	if (event->type == EVENT_THREAD) {
		if (event->snapshot && event->thread.state == THREAD_STOPPED && !counts->stop &&
		    event->from != FROM_CORE && !inspection->process->trace.event)
			stop_set(counts, event);
	} else if (event->type == EVENT_SIGNAL) {
		if (counts->stop && event->signal.signo == SIGCONT &&
		    event->signal.result != RESULT_DENIED)
			stop_set(counts, NULL);
		else if (event->signal.signo == SIGSTOP && !counts->stop &&
			 (event->signal.result == RESULT_QUEUED ||
			  event->signal.result == RESULT_SENT))
			stop_set(counts, event);
	} else if (event->delivery.action == ACTION_HANDLER && counts->stop &&
		   event_gap(counts->stop, event) > FORGOTTEN_TIME) {
		stop_set(counts, NULL);
	} else if (event->delivery.action == ACTION_DEFAULT && !counts->stop &&
		   signal_default_action(event->delivery.signo) == DEFAULT_STOP) {
		const struct traffic *traffic = inspection->process->traffic[event->delivery.signo];
		const struct traffic *resumed = inspection->process->traffic[SIGCONT];

		if (traffic && !(resumed && resumed->pending_count))
			stop_set(counts, held(&traffic->defaulted.signal));
	}
}

void left_stopped(const struct inspection *inspection)
{
	const struct event *stop = inspection->counts->stop;
	const struct process *process = inspection->process;

	/* A tracer resumes without any signal, and only SIGKILL ends a stopped process. */
	if (!stop || event_precedes(stop, process->exec.event) || process->trace.event ||
	    inspection->counts->traced_at >= stop->time ||
	    (inspection->death && inspection->death->signo != SIGKILL))
		return;

	bool sent = stop->type == EVENT_SIGNAL;
	uint64_t stopped = inspection->time - MIN(inspection->time, stop->time);
	struct verdict *finding =
		finding_open(inspection, "left-stopped", sent ? stop->signal.signo : 0, NULL,
			     inspection->checkup || stopped >= FORGOTTEN_TIME);

	if (!finding)
		return;
	if (sent) {
		verdict_say(finding, "It was stopped by %s, and nobody had continued it %s later.",
			    say_origin(stop), say_duration(stopped));
		verdict_blame(finding, stop->signal.sender, stop);
		verdict_cite_signal(finding, stop);
	} else {
		verdict_say(finding, "It was found stopped; who stopped it is not on record.");
		verdict_cite(finding, stop, NULL, "thread %d was stopped", stop->tid);
	}
	verdict_advise(finding, "%s",
		       inspection->death ? "have whatever stops it send SIGCONT on every path out."
					 : phrase("continue it with kill -CONT %d.", process->pid));
}

static bool is_dying(const struct process *process)
{
	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		const struct traffic *traffic = process->traffic[signo];

		if (traffic && signal_is_fatal(signo) && traffic->pending_count &&
		    traffic->pending->signal.action == ACTION_DEFAULT &&
		    !traffic->pending->signal.blocked)
			return true;
	}
	return false;
}

void init_ignored_signal(const struct inspection *inspection, const struct event *event)
{
	const struct process *process = inspection->process;

	if ((process->identity->inner_pid ?: process->pid) != 1)
		return;
	/* A traced init is shown the signal, and drops it afterwards. */
	if (event->type == EVENT_DELIVERY) {
		const struct traffic *traffic = process->traffic[event->delivery.signo];

		if (event->delivery.action != ACTION_DEFAULT || !traffic ||
		    event->delivery.signo == SIGKILL || traffic->defaulted.delivery.id != event->id)
			return;
		event = held(&traffic->defaulted.signal);
	} else if (event->signal.result != RESULT_IGNORED ||
		   event->signal.action != ACTION_DEFAULT || is_dying(process)) {
		return;
	}

	struct verdict *finding;

	if (!event || !signal_is_fatal(event->signal.signo) || event->via == VIA_SECCOMP ||
	    !(finding = finding_open(inspection, "init-ignored-signal", event->signal.signo, NULL,
				     true)))
		return;
	verdict_say(finding,
		    "%s from %s was dropped: process 1 of a pid namespace gets only the "
		    "signals that it has a handler for.",
		    signal_label(finding->signo), say_origin(event));
	verdict_blame(finding, event->signal.sender, event);
	verdict_cite_signal(finding, event);
	verdict_advise(finding, "handle %s, or run it under a small init (docker run --init).",
		       signal_name(finding->signo));
}

/* Monitors start a new process for each probe, so the program is what counts as one sender. */
static const char *sender_key(const struct identity *sender)
{
	return sender ? sender->exe ?: say_name(sender) : NULL;
}

static void report_probe(const struct inspection *inspection, const struct event *event)
{
	const struct identity *sender = event->signal.sender;
	struct verdict *finding;

	if (!inspection->process || (sender && sender->pid == event->pid) ||
	    !(finding = finding_open(inspection, "liveness-probe", 0, sender_key(sender), false)))
		return;
	verdict_say(finding,
		    "%s checked that it exists, by %s with signal 0. That sends nothing, "
		    "and can't have harmed it.",
		    say_who(sender), via_name(event->via));
	verdict_blame(finding, sender, event);
	verdict_cite(finding, event, say_stack(event->stack), "%s called %s with signal 0",
		     say_who(sender), via_name(event->via));
}

static void report_denial(const struct inspection *inspection, const struct event *event)
{
	const struct identity *sender = event->signal.sender;
	const char *key = phrase("%d %s", event->pid, sender_key(sender) ?: "");
	struct verdict *finding =
		finding_open(inspection, "denied-signal", event->signal.signo, key, true);

	if (!finding)
		return;
	if (!finding->subject) {
		struct identity receiver = IDENTITY_UNKNOWN;

		receiver.pid = event->pid;
		finding->subject = identity_new(&receiver);
	}
	verdict_say(finding,
		    "%s%s tried to send it %s and was refused (EPERM), so nothing was "
		    "sent.",
		    say_who(sender),
		    sender && sender->uid != UID_UNKNOWN ? phrase(", as uid %u,", sender->uid) : "",
		    signal_label(finding->signo));
	verdict_blame(finding, sender, event);
	verdict_cite(finding, event, say_stack(event->stack), "%s's %s failed with EPERM",
		     say_name(sender), via_name(event->via));
	verdict_advise(finding, "if it should have arrived, send it as the same user or as root.");
}

void refused_or_probed(const struct inspection *inspection, const struct event *event)
{
	if (event->signal.result == RESULT_PROBE ||
	    (event->signal.result == RESULT_DENIED && !event->signal.signo))
		report_probe(inspection, event);
	else if (event->signal.result == RESULT_DENIED)
		report_denial(inspection, event);
}

void foreign_tracer(const struct inspection *inspection, const struct event *event)
{
	const struct trace_event *trace = &event->trace;
	bool wrote = trace->step == TRACE_WRITE;
	struct verdict *finding;

	inspection->counts->traced_at = event->time;
	if ((!wrote && trace->step != TRACE_ATTACH) ||
	    !(finding =
		      finding_open(inspection, "foreign-tracer", 0,
				   phrase("%d %s", wrote, sender_key(trace->tracer) ?: ""), true)))
		return;
	verdict_say(finding, "%s %s.", say_who(trace->tracer),
		    wrote             ? "wrote to its memory or registers"
		    : event->snapshot ? "is tracing it with ptrace"
				      : "attached to it with ptrace");
	verdict_blame(finding, trace->tracer, event);
	verdict_cite_step(finding, &(struct step){ event, trace->tracer });
	verdict_advise(finding,
		       "a tracer can stop, change or kill it; see whether the trouble "
		       "remains without %s.",
		       say_name(trace->tracer));
}
