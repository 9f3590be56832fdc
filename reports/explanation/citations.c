/* The usual words for each kind of event in a chain. */
#include "reports/event_text.h"
#include "reports/explanation/verdict.h"

static const char *say_sigaction(const struct event *event, const char *actor)
{
	const char *label = signal_label(event->sigaction.signo);
	enum action action = event->sigaction.action;

	if (event->via == VIA_KERNEL)
		return phrase("SA_RESETHAND reset %s to its default", label);
	if (action == ACTION_HANDLER)
		return event->snapshot ? phrase("%s had a handler", label)
				       : phrase("%s set a handler for %s", actor, label);
	if (action == ACTION_IGNORE)
		return event->snapshot ? phrase("%s was ignored", label)
				       : phrase("%s set %s to be ignored", actor, label);
	return event->snapshot ? phrase("%s was back at its default", label)
			       : phrase("%s reset %s to its default", actor, label);
}

static const char *say_arming(const struct event *event, const char *actor)
{
	const char *source = say_source(event), *period = "";

	if (event->type == EVENT_TIMER && event->timer.interval_ns)
		period = phrase(", every %s", say_duration(event->timer.interval_ns));
	else if (event->type == EVENT_TIMER && event->timer.value_ns)
		period = phrase(", due in %s", say_duration(event->timer.value_ns));
	return event->snapshot ? phrase("%s was found armed%s", source, period)
			       : phrase("%s armed %s%s", actor, source, period);
}

static const char *say_setting(const struct event *event, const char *actor, const char *what,
			       const char *value)
{
	return event->snapshot ? phrase("%s was %s", what, value)
			       : phrase("%s set %s to %s", actor, what, value);
}

static const char *say_limit_step(const struct event *event, const char *actor)
{
	const struct limit_event *limit = &event->limit;
	const char *value = say_limit(limit->resource, limit->soft);

	if (limit->hard != limit->soft)
		value = phrase("%s (hard: %s)", value, say_limit(limit->resource, limit->hard));
	return say_setting(event, actor, resource_name(limit->resource), value);
}

static const char *say_step(const struct event *event, const char *actor)
{
	switch (event->type) {
	case EVENT_SIGACTION:
		return say_sigaction(event, actor);
	case EVENT_TIMER:
	case EVENT_DESCRIPTOR:
		return say_arming(event, actor);
	case EVENT_EXEC:
		return phrase("exec %s", event->exec.identity && event->exec.identity->exe
						 ? event->exec.identity->exe
						 : say_name(event->exec.identity));
	case EVENT_ALTSTACK:
		return say_setting(event, actor, "the alternate stack",
				   say_size(event->altstack.size));
	case EVENT_LIMIT:
		return say_limit_step(event, actor);
	case EVENT_PARENT_DEATH:
		return say_setting(event, actor, "the parent-death signal",
				   signal_label(event->parent_death.signo));
	case EVENT_SECCOMP:
		if (event->snapshot)
			return "seccomp was in force";
		return phrase("%s %s", actor,
			      event->seccomp.strict ? "entered strict seccomp mode"
						    : "installed a seccomp filter");
	default:
		return phrase_take(event_describe(event, false));
	}
}

void verdict_cite_step(struct verdict *verdict, const struct step *step)
{
	const struct event *event = step->event;

	if (!event)
		return;

	bool other = step->actor && verdict->subject && step->actor->pid != verdict->subject->pid;
	bool installs = event->type == EVENT_SIGACTION && event->sigaction.action == ACTION_HANDLER;

	verdict_cite(verdict, event, installs ? say_handler(event) : say_stack(event->stack), "%s",
		     say_step(event, other ? say_who(step->actor) : say_name(step->actor)));
}

void verdict_cite_signal(struct verdict *verdict, const struct event *signal)
{
	if (!signal)
		return;

	const struct signal_event *sent = &signal->signal;
	const char *aside = sent->sender || signal->via == VIA_FAULT || signal->via == VIA_SECCOMP
				    ? say_stack(signal->stack)
				    : NULL;

	if (sent->result == RESULT_IGNORED)
		aside = "ignored";
	else if (!aside && sent->blocked)
		aside = "blocked";
	else if (!aside && sent->action == ACTION_DEFAULT && signal_is_fatal(sent->signo))
		aside = "default action: terminate";
	verdict_cite(verdict, signal, aside, "%s", say_signal(signal));
}

void verdict_cite_delivery(struct verdict *verdict, const struct event *delivery)
{
	if (!delivery)
		return;

	const struct delivery_event *taken = &delivery->delivery;
	const char *label = signal_label(taken->signo);

	if (taken->action == ACTION_READ)
		verdict_cite(verdict, delivery, NULL, "%s was read by %s", label,
			     via_name(delivery->via));
	else if (taken->action == ACTION_HANDLER)
		verdict_cite(verdict, delivery,
			     taken->handler_frame
				     ? phrase_take(frame_describe(taken->handler_frame))
				     : NULL,
			     "a handler caught %s", label);
	else
		verdict_cite(verdict, delivery, NULL, "%s met its default action", label);
}
