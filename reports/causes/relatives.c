/* Deaths that follow from the end of another process, or of a terminal. */
#include "reports/causes/causes.h"

static const struct identity *blame_relative(const struct death *death, struct verdict *verdict)
{
	const struct identity *relative = death->first.signal->signal.sender;
	const struct verdict *own = death->surroundings.sender;

	verdict_blame(verdict, relative, death->first.signal);
	if (!relative)
		verdict_doubt(verdict, "the process that ended is not on record");
	/* A parent whose thread ended may have lived on, and its own end is then another matter. */
	if (own && own->time <= death->first.signal->time + NS_PER_S &&
	    (death_via(death) != VIA_PARENT_DEATH || own->serious)) {
		const GArray *chain = own->chain;

		verdict_detail(verdict, "culprit_cause", text_json(own->id));
		verdict_say(verdict, "%s", own->headline);
		if (own->signo && chain->len) {
			const struct link *last =
				&g_array_index(chain, struct link, chain->len - 1);

			verdict_cite(verdict, last->event,
				     phrase("which ended %s", say_name(relative)), "%s",
				     last->text);
		}
	}
	return relative;
}

bool parent_death_signal(const struct death *death, struct verdict *verdict)
{
	if (death_via(death) != VIA_PARENT_DEATH)
		return false;

	const struct signal_event *sent = &death->first.signal->signal;
	bool thread = sent->sender && sent->sender_tid && sent->sender_tid != sent->sender->pid;

	verdict_headline(verdict, ", when its parent%s ended", thread ? " thread" : "");
	verdict_say(verdict, "It had asked for this signal with PR_SET_PDEATHSIG, and %s%s ended.",
		    thread ? phrase("thread %d of ", sent->sender_tid) : "", say_who(sent->sender));
	verdict_cite_step(verdict, &death->process->parent_death);
	blame_relative(death, verdict);
	verdict_advise(verdict, "the signal follows the thread that forked, not its process: fork "
				"from a thread that lasts, or do not ask for it.");
	return true;
}

bool terminal_signal(const struct death *death, struct verdict *verdict)
{
	if (death_via(death) != VIA_TERMINAL)
		return false;

	const struct event *signal = death->first.signal;
	int signo = signal->signal.signo;

	verdict_headline(verdict, " from its terminal");
	verdict_detail(verdict, "terminal", text_json(signal->signal.object));
	if (signo == SIGHUP) {
		verdict_say(verdict, "%s hung up, or its session leader ended.",
			    say_capital(say_origin(signal)));
		verdict_advise(verdict, "start it with nohup or setsid if it should outlive the "
					"terminal.");
	} else {
		verdict_say(verdict, "%s was typed at %s.", signo == SIGQUIT ? "Ctrl-\\" : "Ctrl-C",
			    say_origin(signal));
		verdict_advise(verdict, "the key reaches the whole foreground process group; start "
					"it with setsid to keep it out.");
	}
	return true;
}

bool orphaned_group(const struct death *death, struct verdict *verdict)
{
	if (death_via(death) != VIA_ORPHANED_GROUP)
		return false;
	verdict_headline(verdict, ", when its process group was orphaned");
	verdict_say(verdict,
		    "The end of %s left the group with a stopped member and nobody to continue it, "
		    "so the kernel hung it up.",
		    say_who(death->first.signal->signal.sender));
	blame_relative(death, verdict);
	verdict_advise(verdict, "continue stopped processes before their parent exits, or start "
				"the group with setsid.");
	return true;
}

bool namespace_teardown(const struct death *death, struct verdict *verdict)
{
	if (death_via(death) != VIA_NAMESPACE)
		return false;
	verdict_headline(verdict, ", with its pid namespace");
	verdict_say(verdict, "The namespace's init, %s, ended, which kills all that is left in it.",
		    say_who(death->first.signal->signal.sender));
	verdict_advise(verdict, "find out why %s ended, or have it wait for this process.",
		       say_name(blame_relative(death, verdict)));
	return true;
}

bool tracer_exit(const struct death *death, struct verdict *verdict)
{
	if (death_via(death) != VIA_TRACER_EXIT)
		return false;
	verdict_headline(verdict, ", when its tracer ended");
	verdict_say(verdict, "%s was tracing it with PTRACE_O_EXITKILL, and ended while attached.",
		    say_who(death->first.signal->signal.sender));
	verdict_cite_step(verdict, &death->process->trace);
	verdict_advise(verdict, "let %s detach before it ends.",
		       say_name(blame_relative(death, verdict)));
	return true;
}
