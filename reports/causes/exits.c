/* Processes that exited, and those whose end the evidence does not decide. */
#include "reports/causes/causes.h"

/* An exit this soon after a request to end is its answer. */
#define OBEDIENT_TIME (2 * NS_PER_S)

bool exited(const struct death *death, struct verdict *verdict)
{
	if (death->code < 0)
		return false;
	verdict->serious = false;
	verdict_say(verdict, "It exited by itself; no signal ended it.");
	if (death->code) {
		verdict_blame(verdict, verdict->subject, death->exit);
		verdict_advise(verdict, "see the program's own output for why it failed.");
	}
	return true;
}

/*
 * A signal taken after `taken` from a third process: servers give signals their own meanings.
 * Its children's don't count, since they report on a shutdown.
 */
static const struct event *rival_request(const struct death *death, const struct event *taken)
{
	const struct identity *asker =
		death->first.signal ? death->first.signal->signal.sender : NULL;

	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		const struct traffic *traffic = death->process->traffic[signo];
		const struct event *rival = traffic ? held(&traffic->handled.signal) : NULL;
		const struct identity *sender = rival ? rival->signal.sender : NULL;

		if (sender && via_is_send(rival->via) && signal_is_fatal(signo) &&
		    event_precedes(taken, held(&traffic->handled.delivery)) &&
		    !signal_is_own(rival) && !(asker && asker->pid == sender->pid) &&
		    !(sender->parent && sender->parent->pid == death->process->pid))
			return rival;
	}
	return NULL;
}

static void other_reasons_weigh(const struct death *death, const struct event *taken,
				struct verdict *verdict)
{
	const struct event *rival = rival_request(death, taken);

	if (rival) {
		verdict_cite_signal(verdict, rival);
		verdict_doubt(verdict, "it then took %s from %s, which may be what it obeyed",
			      signal_label(rival->signal.signo), say_origin(rival));
	} else if (event_gap(taken, death->exit) > OBEDIENT_TIME) {
		verdict_doubt(verdict, "it ran on for %s, so it may have exited for another reason",
			      say_gap(taken, death->exit));
	}
}

bool exit_after_signal(const struct death *death, struct verdict *verdict)
{
	const struct event *signal = death->first.signal, *delivery = death->first.delivery;

	if (death->code < 0 || (!signal && !delivery))
		return false;

	int signo = signal ? signal->signal.signo : delivery->delivery.signo;
	const struct event *taken = delivery ?: signal;

	verdict->signo = signo;
	verdict_headline(verdict, ", %s after %s%s", say_gap(taken, death->exit),
			 signal_label(signo), signal ? phrase(" from %s", say_origin(signal)) : "");
	verdict_say(verdict, "It was asked to end by %s, and shut itself down.",
		    signal ? say_origin(signal) : "a sender that is not on record");
	verdict_advise(verdict, "if it should have kept running, find out why the sender asked.");
	if (signal) {
		blame_origin(death, verdict);
		verdict->serious =
			!signal_is_own(signal) && !(death_was_parents_wish(death) &&
						    (!death->code || death->code == 128 + signo));
	} else {
		verdict_doubt(verdict, "the signal's sender is not on record");
	}
	if (!delivery)
		verdict_doubt(verdict, "nothing shows that it read the signal: signalfd and "
				       "sigwait are seen only by bpf at --depth full");
	else if (death->code != 128 + signo && !stack_in_handler(death->exit->stack))
		other_reasons_weigh(death, taken, verdict);
	return true;
}

static const char *say_missing(const struct death *death)
{
	const struct coverage *coverage = death->coverage;

	if (!death->signo)
		return "Its exit status is not on record: only its parent or a tracer is told.";
	if (signal_is_own(death->first.signal))
		return "It raised the signal itself, as crash handlers do after a fault, but audit "
		       "does not see faults.";
	if (death->first.signal)
		return phrase("The signal came from %s, for a reason that is not on record.",
			      say_origin(death->first.signal));
	if (death->exit && death->exit->from == FROM_AUDIT)
		return "No sender is on record. Audit notes such a death, but not whether a fault "
		       "or a process caused it; the kernel log (dmesg) has the faults.";
	if (coverage_has_backend(coverage, "bpf"))
		return "No sender is on record, so the signal was sent before the watch began or "
		       "its event was lost.";
	if (death->signo == SIGKILL && coverage_has_backend(coverage, "ptrace"))
		return "No sender is on record: ptrace is never shown a SIGKILL, so a process, the "
		       "OOM killer and a hard limit all look the same.";
	return "No sender is on record: this evidence holds no signal that explains it.";
}

bool unknown_cause(const struct death *death, struct verdict *verdict)
{
	const struct event *signal = death->first.signal;

	verdict->serious = death->signo;
	verdict_say(verdict, "%s", say_missing(death));
	if (signal && signal->via == VIA_ITIMER)
		verdict_say(verdict, "Whether the timer was armed before or after its exec is not "
				     "on record.");
	if (signal && via_is_descriptor(signal->via))
		verdict_say(verdict,
			    "It may have been armed before an exec, or by another process, or "
			    "have overflowed a real-time queue.");
	if (!signal)
		verdict_cite(verdict, death->exit, NULL, "%s ended", say_name(verdict->subject));
	if (death->signo == SIGKILL && death->process->traffic[SIGTERM])
		verdict_cite_signal(verdict,
				    held(&death->process->traffic[SIGTERM]->handled.signal));
	verdict_advise(verdict, "next time, record it as root: sigwatch --backend bpf --depth full "
				"-- COMMAND, or --pid PID.");
	verdict->certainty = CERTAINTY_UNKNOWN;
	return true;
}
