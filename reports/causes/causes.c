/* The order of the rules, and what every verdict on a death has in common. */
#include "reports/causes/causes.h"

#include "reports/explanation.h"

/* A lost event this long before the first cited one could still have begun the death. */
#define LOSS_MARGIN NS_PER_S

/* The most specific come first. */
static const struct {
	const char *id;
	cause_rule *fits;
} causes[] = {
	{ "oom-kill", oom_kill },
	{ "altstack-too-small", altstack_too_small },
	{ "handler-unloaded", handler_unloaded },
	{ "stack-overflow", stack_overflow },
	{ "fault-in-handler", fault_in_handler },
	{ "mapped-file-fault", mapped_file_fault },
	{ "fault", fault },
	{ "exit-after-signal", exit_after_signal },
	{ "exit", exited },
	{ "signal-queue-overflow", signal_queue_overflow },
	{ "pending-signal-survived-exec", pending_signal_survived_exec },
	{ "fd-signal-survived-exec", fd_signal_survived_exec },
	{ "timer-survived-exec", timer_survived_exec },
	{ "handler-reset", handler_reset },
	{ "unhandled-timer", unhandled_timer },
	{ "unhandled-fd-signal", unhandled_fd_signal },
	{ "resource-limit", resource_limit },
	{ "seccomp", seccomp_kill },
	{ "broken-pipe", broken_pipe },
	{ "parent-death-signal", parent_death_signal },
	{ "terminal", terminal_signal },
	{ "orphaned-group", orphaned_group },
	{ "namespace-teardown", namespace_teardown },
	{ "tracer-exit", tracer_exit },
	{ "killed-by-cgroup", killed_by_cgroup },
	{ "self-signal", self_signal },
	{ "killed-by-process", killed_by_process },
	{ "unknown", unknown_cause },
};

const char *explanation_cause_id(size_t index)
{
	return index < G_N_ELEMENTS(causes) ? causes[index].id : NULL;
}

static const char *say_end(const struct death *death)
{
	if (death->signo)
		return phrase("was %skilled by %s", death->exit ? "" : "probably ",
			      signal_label(death->signo));
	return death->code >= 0 ? phrase("exited with status %d", death->code) : "ended";
}

static void cite_blows(const struct death *death, struct verdict *verdict)
{
	verdict_cite_signal(verdict, death->first.signal);
	if (death_was_passed_on(death)) {
		verdict_cite_delivery(verdict, death->first.delivery);
		verdict_cite_signal(verdict, death->last.signal);
	} else if (!death->first.signal) {
		verdict_cite_delivery(verdict, death->first.delivery);
	}
	if (death->exit && (!death->signo || !verdict->chain->len))
		verdict_cite(verdict, death->exit, say_stack(death->exit->stack), "%s %s",
			     say_name(verdict->subject), say_end(death));
}

static void weigh(const struct death *death, struct verdict *verdict)
{
	const struct event *signal = death->first.signal;
	uint64_t since = death->process->first_time;

	if (death->doubt)
		verdict_doubt(verdict, "%s", death->doubt);
	if (signal && verdict->certainty != CERTAINTY_UNKNOWN)
		since = MAX(since, g_array_index(verdict->chain, struct link, 0).event->time);
	else if (death->code >= 0)
		since = death->time;
	coverage_doubt(death->coverage, verdict, since - MIN(since, LOSS_MARGIN),
		       signal && signal->signal.action != ACTION_HANDLER && !signal_is_own(signal));
}

struct verdict *death_judge(const struct death *death)
{
	const struct identity *subject = death->process->identity;
	struct verdict *verdict = verdict_new(NULL, subject, death->signo, death->time);

	verdict->serious = true;
	for (size_t i = 0; !verdict->id; i++)
		if (causes[i].fits(death, verdict))
			verdict->id = causes[i].id;

	/* A rule leaves in the headline only what follows the way that the process ended. */
	verdict_headline(verdict, "%s %s%s.", say_who(subject), say_end(death),
			 verdict->headline ?: "");
	cite_blows(death, verdict);
	weigh(death, verdict);
	return verdict;
}

void blame_setting(const struct death *death, struct verdict *verdict, const struct step *step,
		   const char *what)
{
	verdict_blame_step(verdict, step);
	verdict_cite_step(verdict, step);
	if (!step->event && !death->coverage->live)
		verdict_say(verdict, "Logs and core files do not show who %s.", what);
	else if (!step->event || step->event->snapshot)
		verdict_doubt(verdict, "the call that %s is not on record: %s", what,
			      coverage_why_unseen(death->coverage));
}

/* Plain SIGIO does not say which descriptor it is for. */
static void doubt_rivals(const struct death *death, const struct source *source,
			 struct verdict *verdict)
{
	const struct event *signal = death->first.signal;
	const GArray *sources = death->process->sources;

	for (unsigned i = 0; i < sources->len; i++) {
		const struct source *rival = &g_array_index(sources, struct source, i);

		if (rival == source || !rival->armed.event || !source_fits(rival, signal) ||
		    !source_is_live(rival, death->process, signal->time))
			continue;

		const char *ours = say_stack(source->armed.event->stack);

		if (rival->armed.actor == source->armed.actor &&
		    !g_strcmp0(ours, say_stack(rival->armed.event->stack)))
			continue;
		verdict_cite_step(verdict, &rival->armed);
		verdict_doubt(verdict,
			      "the signal does not say which source sent it, and %s was "
			      "armed too",
			      say_source(rival->latest.event));
		verdict_blame(verdict,
			      rival->armed.actor == source->armed.actor ? verdict->culprit.identity
									: NULL,
			      NULL);
		return;
	}
}

void blame_origin(const struct death *death, struct verdict *verdict)
{
	const struct event *signal = death->first.signal;
	const struct signal_event *sent = &signal->signal;

	if (via_is_source(signal->via)) {
		const struct source *source = process_source(death->process, signal);

		blame_setting(death, verdict, source ? &source->armed : &(struct step){ 0 },
			      "armed it");
		if (source && source->armed.event)
			doubt_rivals(death, source, verdict);
		return;
	}
	verdict_blame(verdict, sent->sender, signal);
	if (sent->sender || !via_is_send(signal->via))
		return;
	if (sent->claimed_pid)
		verdict_doubt(
			verdict,
			"the signal claims to be from pid %d, but a sigqueue caller can claim "
			"any pid; the bpf back end sees the real sender",
			sent->claimed_pid);
	else
		verdict_doubt(
			verdict,
			"the sender and its call could not be identified, as happens across pid "
			"namespaces or with a full signal queue; the bpf back end sees both");
}
