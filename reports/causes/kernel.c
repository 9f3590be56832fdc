/* The kernel enforcing a limit or a rule. */
#include "reports/causes/causes.h"

bool oom_kill(const struct death *death, struct verdict *verdict)
{
	const struct event *event = death->process->oom.event;
	enum via via = death_via(death);

	/* The OOM killer also marks victims that are already dying of something else. */
	if (via != VIA_OOM &&
	    !(event && death->signo == SIGKILL && (via == VIA_UNKNOWN || via == VIA_KERNEL)))
		return false;
	verdict_headline(verdict, " from the OOM killer");
	if (!event) {
		verdict_say(verdict, "Memory ran out; the kernel log (dmesg) says whose.");
		verdict_advise(verdict, "give it more memory, or make it use less.");
		return true;
	}

	const struct oom_event *oom = &event->oom;
	const char *whose = !oom->cgroup                ? "the host"
			    : !strcmp(oom->cgroup, "?") ? "its cgroup"
							: phrase("cgroup %s", oom->cgroup);

	verdict_say(verdict, "%s ran out of memory%s, and the kernel chose this process%s.",
		    say_capital(whose),
		    oom->limit ? phrase(" at %s %s", oom->cgroup ? "its limit of" : "a total of",
					say_size(oom->limit))
			       : "",
		    oom->resident ? phrase(", which held %s", say_size(oom->resident)) : "");
	verdict_cite(verdict, event, oom->usage ? phrase("%s in use", say_size(oom->usage)) : NULL,
		     "%s ran out of memory", whose);
	verdict_detail(verdict, "cgroup", text_json(oom->cgroup));
	verdict_detail(verdict, "limit", oom->limit ? json_integer(oom->limit) : json_null());
	verdict_detail(verdict, "usage", oom->usage ? json_integer(oom->usage) : json_null());
	verdict_detail(verdict, "resident",
		       oom->resident ? json_integer(oom->resident) : json_null());
	if (oom->cgroup)
		verdict_advise(verdict,
			       "raise memory.max of %s (MemoryMax= in systemd), or use "
			       "less memory there.",
			       whose);
	else
		verdict_advise(verdict, "add memory or swap, put a limit on what is growing, or "
					"lower this process's oom_score_adj.");
	return true;
}

static bool is_limited(const struct process *process, int resource)
{
	const struct event *event = process->limits[resource].event;

	return event && event->limit.soft != UINT64_MAX;
}

/* SIGXCPU and SIGKILL serve two limits; -1 if it could be either. */
static int limit_reached(const struct death *death)
{
	const struct signal_event *sent = &death->first.signal->signal;
	bool cpu = is_limited(death->process, RLIMIT_CPU);

	if (sent->resource >= 0 && sent->resource < RLIM_NLIMITS)
		return sent->resource;
	if (sent->signo == SIGXFSZ)
		return RLIMIT_FSIZE;
	if (cpu == is_limited(death->process, RLIMIT_RTTIME))
		return -1;
	return cpu ? RLIMIT_CPU : RLIMIT_RTTIME;
}

bool resource_limit(const struct death *death, struct verdict *verdict)
{
	if (death_via(death) != VIA_LIMIT)
		return false;

	const struct signal_event *sent = &death->first.signal->signal;
	int resource = limit_reached(death);

	if (resource < 0) {
		verdict_say(verdict, "It reached a limit on CPU time.");
		verdict_doubt(verdict, "the signal does not tell RLIMIT_CPU from RLIMIT_RTTIME");
		verdict_advise(verdict, "see which is set with prlimit --cpu --rttime.");
		return true;
	}

	const struct step *limit = &death->process->limits[resource];
	const char *name = resource_name(resource), *value = "";

	if (limit->event)
		value = phrase(" of %s", say_limit(resource, sent->signo == SIGKILL
								     ? limit->event->limit.hard
								     : limit->event->limit.soft));
	verdict_headline(verdict, ", at its %s", name);
	if (resource == RLIMIT_FSIZE)
		verdict_say(verdict, "It tried to grow %s past the file size limit%s.",
			    sent->object ?: "a file", value);
	else if (resource == RLIMIT_RTTIME)
		verdict_say(verdict,
			    "A thread passed the real-time CPU limit%s. Arming a "
			    "per-thread CPU timer makes the kernel check it.",
			    value);
	else
		verdict_say(verdict, "It used up its CPU time%s.", value);
	blame_setting(death, verdict, limit, "set the limit");
	verdict_detail(verdict, "resource", text_json(name));
	verdict_advise(verdict, "raise %s where it is set (ulimit, prlimit, Limit%s= in systemd).",
		       name, name + strlen("RLIMIT_"));
	return true;
}

static bool same_installer(const struct step *a, const struct step *b)
{
	return a->actor == b->actor &&
	       !g_strcmp0(say_stack(a->event->stack), say_stack(b->event->stack));
}

bool seccomp_kill(const struct death *death, struct verdict *verdict)
{
	if (death_via(death) != VIA_SECCOMP)
		return false;

	const struct process *process = death->process;
	const struct event *signal = death->first.signal;
	const char *call = signal->signal.syscall ?: "a system call";

	verdict_headline(verdict, ": seccomp forbids %s", call);
	verdict_say(verdict, "It made a call that its seccomp policy answers with death: %s.",
		    call);
	verdict_cite(verdict, signal, say_stack(signal->stack), "seccomp refused %s", call);
	verdict_detail(verdict, "syscall", text_json(signal->signal.syscall));
	blame_setting(death, verdict, &process->seccomp, "installed the filter");
	/* One found in place is older than the watch, and the process had lived with it. */
	if (process->earlier_seccomp.event && !process->earlier_seccomp.event->snapshot &&
	    !same_installer(&process->earlier_seccomp, &process->seccomp)) {
		verdict_cite_step(verdict, &process->earlier_seccomp);
		verdict_blame(verdict, NULL, NULL);
		verdict_doubt(verdict, "several filters were in force, and the kernel does not "
				       "say which one refused");
	}
	verdict_advise(verdict,
		       "allow %s in the filter (SystemCallFilter= in systemd), or have "
		       "the filter fail it with an error.",
		       call);
	return true;
}

bool broken_pipe(const struct death *death, struct verdict *verdict)
{
	if (death_via(death) != VIA_PIPE)
		return false;

	const struct event *signal = death->first.signal;
	const struct signal_event *sent = &signal->signal;
	const struct step *reader = death->surroundings.reader;
	bool socket = sent->object && g_str_has_prefix(sent->object, "socket:");
	const char *target = sent->object ?: "a pipe or socket";

	if (sent->fd >= 0)
		target = phrase("fd %d, %s", sent->fd, target);
	/* That is how a pipeline stops once its reader has had enough. */
	verdict->serious = socket;
	verdict_headline(verdict, ": %s", socket ? "its peer had gone" : "its reader had gone");
	verdict_say(verdict, "It wrote to %s, whose other end was closed.", target);
	verdict_cite(verdict, signal, say_stack(signal->stack), "a write to %s raised SIGPIPE",
		     target);
	verdict_detail(verdict, "fd", sent->fd >= 0 ? json_integer(sent->fd) : json_null());
	verdict_detail(verdict, "object", text_json(sent->object));
	if (reader) {
		verdict_say(verdict, "The reader, %s, had ended.", say_who(reader->actor));
		verdict_cite(verdict, reader->event, NULL, "%s ended with the reading end open",
			     say_who(reader->actor));
	}
	verdict_blame(verdict, verdict->subject, signal);
	verdict_advise(verdict, "%s",
		       socket ? "send with MSG_NOSIGNAL or ignore SIGPIPE, and handle EPIPE."
			      : "none is needed in a pipeline; otherwise ignore SIGPIPE and handle "
				"EPIPE.");
	return true;
}
