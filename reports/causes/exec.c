/* Signal sources that outlive exec, while their handlers do not. */
#include "reports/causes/causes.h"

static bool set_by_new_program(const struct step *step, const struct event *exec)
{
	return step->event && step->event->time > exec->time;
}

/* Whether the signal's source is older than the program that it killed. */
static bool source_survived(const struct death *death)
{
	const struct process *process = death->process;
	const struct event *signal = death->first.signal, *exec = process->exec.event;
	const struct disposition *disposition = &process->dispositions[signal->signal.signo];
	const struct source *source = process_source(process, signal);

	if (!exec ||
	    (set_by_new_program(&disposition->handler, exec) && !death_was_passed_on(death)))
		return false;
	if (source && source->armed.event && !set_by_new_program(&source->armed, exec))
		return true;
	/* With no arming on record, a handler that the old program kept for it is the sign. */
	return (!source || !source->armed.event || source->armed.event->snapshot) &&
	       !exec->snapshot && event_precedes(disposition->handler.event, exec);
}

/* A signal can be fatal after exec has reset the handlers and before it reports success. */
static bool died_inside_exec(const struct death *death)
{
	const struct event *signal = death->first.signal;

	return signal->from == FROM_BPF && death->coverage->depth == DEPTH_FULL &&
	       !death->coverage->gaps->len && signal->signal.action == ACTION_DEFAULT &&
	       process_action(death->process, signal->signal.signo) == ACTION_HANDLER;
}

/* Returns whether the old program had a handler. */
static bool cite_exec(const struct death *death, struct verdict *verdict, const char *survivor)
{
	const struct process *process = death->process;
	const struct step *handler =
		&process->dispositions[death->first.signal->signal.signo].handler;
	const struct event *exec = process->exec.event;
	const struct identity *program = exec->exec.identity;
	bool handled = event_precedes(handler->event, exec);

	verdict_headline(verdict, ", %s after exec",
			 say_duration(death->time - MIN(death->time, exec->time)));
	if (handled)
		verdict_cite_step(verdict, handler);
	verdict_cite(verdict, exec,
		     phrase("%s%s", handled ? "handler reset to default; " : "", survivor),
		     "exec %s", program && program->exe ? program->exe : say_name(program));
	return handled;
}

static bool survived_exec(const struct death *death, struct verdict *verdict, const char *what,
			  const char *survivor)
{
	const struct disposition *disposition =
		&death->process->dispositions[death->first.signal->signal.signo];

	if (died_inside_exec(death)) {
		verdict_headline(verdict, ", during an exec");
		verdict_say(verdict, "%s signalled after exec had reset the handler.", what);
		verdict_cite_step(verdict, &disposition->handler);
		verdict_doubt(verdict, "the handler vanished with no call on record, as it does "
				       "in an exec that is cut short");
	} else if (source_survived(death)) {
		verdict_say(verdict, "%s armed before the exec kept signalling, and %s.", what,
			    cite_exec(death, verdict, survivor)
				    ? "exec had reset the handler"
				    : "the new program did not expect it");
	} else {
		return false;
	}
	blame_origin(death, verdict);
	return true;
}

bool timer_survived_exec(const struct death *death, struct verdict *verdict)
{
	if (death_via(death) != VIA_ITIMER ||
	    !survived_exec(death, verdict, "A timer", "the timer kept running"))
		return false;
	verdict_advise(
		verdict,
		"disarm it before exec (%s), or use timer_create, whose timers exec deletes.",
		death->first.signal->signal.signo == SIGALRM ? "alarm(0)"
							     : "setitimer with a zero value");
	return true;
}

static const char *say_descriptor_fate(const struct source *source, const struct event *exec)
{
	if (!source || !exec)
		return "the file stayed open";

	const struct event *latest = source->latest.event;

	if (latest->snapshot && latest->time >= exec->time)
		return phrase("fd %d stayed open", latest->descriptor.fd);
	if (latest->descriptor.close_on_exec)
		return phrase("closing fd %d did not stop it", latest->descriptor.fd);
	return "its file stayed open";
}

bool fd_signal_survived_exec(const struct death *death, struct verdict *verdict)
{
	if (!via_is_descriptor(death_via(death)))
		return false;

	const struct source *source = process_source(death->process, death->first.signal);
	const struct descriptor_event *descriptor =
		source ? &source->latest.event->descriptor : NULL;
	bool perf = source && source_is_perf(source);

	if (!survived_exec(death, verdict, perf ? "A perf descriptor" : "A descriptor",
			   say_descriptor_fate(source, death->process->exec.event)))
		return false;
	if (descriptor)
		verdict_detail(verdict, "fd", json_integer(descriptor->fd));
	if (perf)
		verdict_advise(verdict, "disable the event before exec, or open it with "
					"remove_on_exec (Linux 5.13).");
	else
		verdict_advise(verdict, "clear O_ASYNC before exec; close-on-exec is not enough "
					"while another process holds the file.");
	return true;
}

/* A source that still runs would have killed the new program anyway, and is the better cause. */
static bool source_outlived_exec(const struct death *death)
{
	const struct source *source = process_source(death->process, death->first.signal);
	const struct event *exec = death->process->exec.event;

	if (!source || !source_is_live(source, death->process, exec->time))
		return false;

	const struct event *latest = source->latest.event;

	if (latest->type == EVENT_TIMER)
		return latest->timer.interval_ns;
	return (latest->snapshot && latest->time >= exec->time) ||
	       !latest->descriptor.close_on_exec;
}

bool pending_signal_survived_exec(const struct death *death, struct verdict *verdict)
{
	const struct event *signal = death->first.signal, *exec = death->process->exec.event;

	if (!signal || !exec || death_was_passed_on(death))
		return false;

	uint64_t bit = SIGNAL_BIT(signal->signal.signo);

	/* ptrace is shown a signal only at its delivery; other sources date it themselves. */
	if (!(exec->exec.blocked & exec->exec.pending & bit) ||
	    (signal->from != FROM_PTRACE && !event_precedes(signal, exec)) ||
	    set_by_new_program(&death->process->dispositions[signal->signal.signo].handler, exec) ||
	    source_outlived_exec(death))
		return false;
	verdict_say(verdict,
		    "A signal from %s was blocked and pending at the exec. The new program "
		    "unblocked it without a handler.",
		    say_origin(signal));
	cite_exec(death, verdict, "the signal stayed pending");
	blame_origin(death, verdict);
	/* Seen only at its delivery, a process's own signal bears the new program's name. */
	if (signal_is_own(signal) && !event_precedes(signal, exec))
		verdict_blame(verdict, death->process->exec.actor,
			      &(struct event){ .via = signal->via });
	verdict_advise(verdict,
		       "stop the source, then set %s to SIG_IGN, which discards it, "
		       "before the exec.",
		       signal_name(signal->signal.signo));
	return true;
}
