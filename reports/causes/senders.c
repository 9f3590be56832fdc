/* Signals that a process chose to send. */
#include "reports/causes/causes.h"
#include "reports/event_text.h"

#include <unistd.h>

static const struct event *earlier_request(const struct process *process)
{
	const struct traffic *traffic = process->traffic[SIGTERM];

	if (!traffic)
		return NULL;
	if (traffic->pending_count)
		return &traffic->pending[0];
	return held(&traffic->handled.signal) ?: held(&traffic->ignored);
}

static bool cite_grace(const struct death *death, struct verdict *verdict)
{
	const struct event *request = earlier_request(death->process), *kill = death->first.signal;

	if (death->signo != SIGKILL || !event_precedes(request, kill))
		return false;
	verdict_say(verdict, "It had been given %s to act on a SIGTERM from %s.",
		    say_gap(request, kill), say_origin(request));
	verdict_cite_signal(verdict, request);
	verdict_detail(verdict, "grace_ns", json_integer(event_gap(request, kill)));
	verdict_advise(verdict, "make it exit within %s of SIGTERM, or give it longer.",
		       say_gap(request, kill));
	return true;
}

bool death_was_parents_wish(const struct death *death)
{
	const struct signal_event *sent = &death->first.signal->signal;
	const struct identity *parent = death->process->identity->parent;

	return sent->signo == SIGTERM && via_is_send(death_via(death)) && !sent->relayed &&
	       sent->sender && parent && sent->sender->pid == parent->pid;
}

/* That is how a pool of forked workers is closed; it is no loss unless a file was being written. */
static bool is_dismissed_worker(const struct death *death)
{
	const struct process *process = death->process;

	for (unsigned i = 0; i < process->files->len; i++) {
		const struct event *open = g_array_index(process->files, struct step, i).event;

		if (open->file.writable && open->file.fd > STDERR_FILENO)
			return false;
	}
	return death_was_parents_wish(death) && process->fork.event && !process->exec.event;
}

bool killed_by_process(const struct death *death, struct verdict *verdict)
{
	const struct event *signal = death->first.signal;

	if (!via_is_send(death_via(death)) || signal_is_own(signal))
		return false;

	const struct identity *sender = signal->signal.sender;

	if (sender && signal->signal.signo != death->signo)
		verdict_headline(verdict, ", after %s", signal_label(signal->signal.signo));
	if (sender)
		verdict_headline(verdict, " from %s", say_who(sender));
	verdict_say(verdict, "%s.", say_signal(signal));
	if (sender && sender->parent && sender->parent->comm &&
	    sender->parent->pid != death->coverage->recorder)
		verdict_say(verdict, "The sender was started by %s.", say_who(sender->parent));
	if (death_was_passed_on(death))
		verdict_say(verdict, "A handler caught it, and then ended the process.");
	blame_origin(death, verdict);
	if (death->exit && death->exit->exit.near_oom_kill)
		verdict_doubt(
			verdict,
			"the OOM killer had just killed a process on this host, and this one may "
			"have been dying already; the kernel log (dmesg) names its victim");
	verdict->serious = !is_dismissed_worker(death);
	if (cite_grace(death, verdict))
		return true;
	if (signal->signal.signo >= SIGNAL_RT_FIRST || signal->signal.signo == SIGPROF ||
	    signal->signal.signo == SIGUSR1 || signal->signal.signo == SIGUSR2)
		verdict_advise(verdict,
			       "if %s expected a handler for %s, install it before the first "
			       "signal and again after each exec.",
			       say_name(sender), signal_label(signal->signal.signo));
	else if (signal->signal.scope >= SCOPE_GROUP)
		verdict_advise(verdict, "if it was not meant to be hit, start it in a process "
					"group of its own (setsid).");
	else if (sender && sender->parent && sender->comm && g_str_has_suffix(sender->comm, "kill"))
		verdict_advise(verdict, "find out why %s ran %s.", say_name(sender->parent),
			       sender->comm);
	else
		verdict_advise(verdict, "find out why %s sent it.", say_name(sender));
	return true;
}

bool killed_by_cgroup(const struct death *death, struct verdict *verdict)
{
	if (death_via(death) != VIA_CGROUP_KILL)
		return false;

	const struct signal_event *sent = &death->first.signal->signal;
	const char *cgroup = sent->object ?: verdict->subject->cgroup;

	verdict_headline(verdict, ", with its whole cgroup");
	verdict_say(verdict, "%s wrote to cgroup.kill, which killed every process in %s.",
		    say_who(sent->sender), cgroup ?: "the cgroup");
	verdict_detail(verdict, "cgroup", text_json(cgroup));
	blame_origin(death, verdict);
	if (!cite_grace(death, verdict))
		verdict_advise(verdict, "if it should outlive that service or container, run it in "
					"a cgroup of its own.");
	return true;
}

static const char *say_raiser(const struct stack *stack)
{
	static const struct {
		const char *function;
		const char *meaning;
	} raisers[] = {
		{ "__assert_fail", "An assertion failed" },
		{ "__stack_chk_fail", "The stack protector found a smashed stack" },
		{ "__chk_fail", "A fortified call found a buffer overflow" },
		{ "malloc_printerr", "The allocator found a corrupt heap" },
		{ "__cxa_throw", "A C++ exception was not caught" },
		{ "abort", "It called abort" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(raisers); i++)
		for (uint32_t depth = 0; stack && depth < stack->depth; depth++)
			if (!g_strcmp0(stack->frames[depth]->function, raisers[i].function))
				return raisers[i].meaning;
	return "It sent the signal to itself";
}

static bool is_fault_signal(int signo)
{
	return signo == SIGSEGV || signo == SIGBUS || signo == SIGILL || signo == SIGFPE;
}

static void raiser_advise(const struct death *death, struct verdict *verdict)
{
	const struct verdict *child = death->surroundings.child;

	if (child) {
		verdict_say(verdict, "Its child %s had just died of the same signal.",
			    say_who(child->subject));
		verdict_advise(verdict,
			       "start from the death of %s; wrappers such as timeout end as their "
			       "child did.",
			       say_who(child->subject));
	} else if (death->first.signal->signal.scope >= SCOPE_GROUP) {
		verdict_advise(verdict, "if it meant to hit only its children, start them in a "
					"process group of their own.");
	} else {
		verdict_advise(verdict, "its standard error should say why it gave up.");
	}
}

static void handler_cite(const struct death *death, const struct stack *stack,
			 struct verdict *verdict)
{
	struct blow outer = death_running_handler(death->process, death->first.signal, stack);
	uint32_t below = stack->depth;

	verdict_cite_signal(verdict, outer.signal);
	verdict_cite_delivery(verdict, outer.delivery);
	if (outer.delivery)
		return;
	while (!frame_is_signal_frame(stack->frames[below - 1]))
		below--;
	verdict_doubt(verdict,
		      "it was in the handler of a signal that is not on record, such as a fault%s",
		      below < stack->depth
			      ? phrase(" in %s", phrase_take(frame_describe(stack->frames[below])))
			      : "");
}

bool self_signal(const struct death *death, struct verdict *verdict)
{
	const struct event *signal = death->first.signal;

	if (!signal || !signal_is_own(signal))
		return false;

	/* Crash handlers raise a fault's signal again, and audit does not see the fault. */
	if (signal->from == FROM_AUDIT && is_fault_signal(signal->signal.signo))
		return false;

	struct event raised = *signal;

	raised.stack = blow_stack(death->first);
	verdict_headline(verdict, ", which it raised itself");
	verdict_blame(verdict, verdict->subject, &raised);
	verdict_cite_signal(verdict, &raised);
	if (raised.stack && raised.stack->depth)
		verdict_say(verdict, "%s, in %s.", say_raiser(raised.stack),
			    phrase_take(stack_describe(raised.stack, 1)));
	else
		verdict_say(verdict, "%s.", say_raiser(NULL));
	if (stack_in_handler(raised.stack))
		handler_cite(death, raised.stack, verdict);
	if (signal->from == FROM_AUDIT)
		verdict_doubt(verdict,
			      "a handler may have raised it after a fault or another signal "
			      "that audit does not see");
	raiser_advise(death, verdict);
	return true;
}
