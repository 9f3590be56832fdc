/* One line of prose for each type of event. */
#include "reports/event_text.h"

#include "core/fields.h"

#include <inttypes.h>

struct line {
	GString *text;
	bool with_arguments;
};

#define say(line, ...) g_string_append_printf((line)->text, __VA_ARGS__)

/* Says `before` and `owned`, and frees that. */
static void say_owned(struct line *line, const char *before, char *owned)
{
	g_string_append(g_string_append(line->text, before), owned);
	g_free(owned);
}

static void say_program(struct line *line, const struct identity *identity)
{
	if (identity && identity->cmdline && line->with_arguments)
		say_owned(line, "", text_command(identity->cmdline));
	else
		say(line, "%s", identity ? identity->exe ?: identity->comm ?: "?" : "?");
}

static void say_handler(struct line *line, uint64_t address, const struct frame *frame)
{
	if (frame)
		say_owned(line, " ", frame_describe(frame));
	else if (address)
		say(line, " at 0x%" PRIx64, address);
}

static void start_say(struct line *line, const struct event *event)
{
	g_autofree char *backends =
		event->start.backends ? g_strjoinv(",", (char **)event->start.backends) : NULL;

	say(line, "record begins: %s", backends && *backends ? backends : "no back end");
	if (event->start.depth)
		say(line, " at %s depth", depth_name(event->start.depth));
	if (event->start.kernel)
		say(line, ", Linux %s", event->start.kernel);
}

static void end_say(struct line *line, const struct event *event)
{
	say(line, "record ends: %s", event->end.reason ?: "?");
}

static void process_say(struct line *line, const struct event *event)
{
	say(line, event->process.launched ? "launched" : "watching ");
	if (!event->process.launched)
		say_program(line, event->process.identity);
}

static void fork_say(struct line *line, const struct event *event)
{
	say(line, event->fork.thread ? "started thread %d" : "forked %d", event->fork.child);
}

static void exec_say(struct line *line, const struct event *event)
{
	say(line, "exec ");
	say_program(line, event->exec.identity);
	if (event->exec.privilege_withheld)
		say(line, ", without its privileges because it is traced");
}

static void exit_say(struct line *line, const struct event *event)
{
	if (event->exit.signo)
		say(line, "killed by %s%s", signal_label(event->exit.signo),
		    event->exit.core_dumped ? ", core dumped" : "");
	else if (event->exit.code >= 0)
		say(line, "exited with status %d", event->exit.code);
	else
		say(line, "ended, status unknown");
}

static void thread_say(struct line *line, const struct event *event)
{
	say(line, "thread %d %s", event->tid, thread_state_names[event->thread.state]);
	if (event->thread.syscall)
		say(line, " in %s", event->thread.syscall);
	if (event->thread.asleep_ns)
		say_owned(line, " for ", text_duration(event->thread.asleep_ns));
}

static void signal_say(struct line *line, const struct event *event)
{
	const struct signal_event *signal = &event->signal;

	say(line, "%s", signal_label(signal->signo));
	if (signal->sender && event->pid && signal->sender->pid == event->pid)
		say(line, " from itself");
	else if (signal->sender)
		say_owned(line, " from ", identity_describe(signal->sender));
	say(line, " via %s", via_name(event->via));
	if (signal->fd >= 0)
		say(line, " %sfd %d", event->via == VIA_DESCRIPTOR ? "" : "on ", signal->fd);
	if (signal->timer >= 0)
		say(line, " %d", signal->timer);
	if (signal->resource >= 0)
		say(line, " %s", resource_name(signal->resource));
	if (signal->object)
		say(line, " (%s)", signal->object);
	if (event->via == VIA_FAULT)
		say(line, " at 0x%" PRIx64, signal->address);
	if (signal->syscall)
		say(line, " in %s", signal->syscall);
	if (signal->scope >= SCOPE_GROUP)
		say(line, signal->scope == SCOPE_ALL ? " to everyone" : " to the group");
	if (signal->relayed)
		say(line, ", passed on by the launcher");
	if (signal->result != RESULT_QUEUED)
		say(line, ": %s", result_names[signal->result]);
}

static void delivery_say(struct line *line, const struct event *event)
{
	static const char *const verbs[] = {
		[ACTION_UNKNOWN] = "delivered", [ACTION_DEFAULT] = "took its default action",
		[ACTION_IGNORE] = "ignored",    [ACTION_HANDLER] = "went to handler",
		[ACTION_READ] = "read with",
	};
	const struct delivery_event *delivery = &event->delivery;

	say(line, "%s %s", signal_label(delivery->signo), verbs[delivery->action]);
	if (delivery->action == ACTION_HANDLER)
		say_handler(line, delivery->handler, delivery->handler_frame);
	if (delivery->action == ACTION_READ)
		say(line, " %s", via_name(event->via));
	if (delivery->interruption)
		say(line,
		    delivery->interruption == INTERRUPTED_EINTR ? "; %s failed with EINTR"
								: "; %s restarts",
		    delivery->syscall ?: "a call");
}

#define FLAG(name) { name, #name }

static void sigaction_say(struct line *line, const struct event *event)
{
	static const struct {
		uint32_t bit;
		const char *name;
	} flags[] = { FLAG(SA_ONSTACK), FLAG(SA_RESTART), FLAG(SA_NODEFER), FLAG(SA_RESETHAND) };
	const struct sigaction_event *action = &event->sigaction;

	say(line, "%s %s %s", signal_label(action->signo), event->snapshot ? "has" : "set to",
	    action_names[action->action]);
	if (action->action != ACTION_HANDLER)
		return;
	say_handler(line, action->handler, action->handler_frame);
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
		if (action->flags & flags[i].bit)
			say(line, ", %s", flags[i].name);
}

static void altstack_say(struct line *line, const struct event *event)
{
	if (event->altstack.size)
		say(line, "alternate stack of %" PRIu64 " bytes", event->altstack.size);
	else
		say(line, "alternate stack off");
}

static void timer_say(struct line *line, const struct event *event)
{
	static const char *const kinds[] = { "ITIMER_REAL", "ITIMER_VIRTUAL", "ITIMER_PROF" };
	const struct timer_event *timer = &event->timer;

	if (timer->kind == TIMER_POSIX)
		say(line, "POSIX timer %d", timer->id);
	else
		say(line, "%s", event->via == VIA_ALARM ? "alarm" : kinds[timer->kind]);
	say(line, " %s",
	    event->via == VIA_TIMER_CREATE   ? "created"
	    : event->via == VIA_TIMER_DELETE ? "deleted"
	    : timer->armed                   ? "armed"
					     : "off");
	if (timer->signo && (timer->armed || timer->kind == TIMER_POSIX))
		say(line, " for %s", signal_label(timer->signo));
	if (timer->armed && timer->interval_ns)
		say_owned(line, ", every ", text_duration(timer->interval_ns));
	else if (timer->value_ns)
		say_owned(line, ", in ", text_duration(timer->value_ns));
}

static void descriptor_say(struct line *line, const struct event *event)
{
	const struct descriptor_event *descriptor = &event->descriptor;
	const char *separator = ": ";

	say(line, "fd %d (%s)", descriptor->fd, descriptor->object ?: "?");
	if (descriptor->known & DESCRIPTOR_ASYNC) {
		say(line, ": %s", descriptor->async ? "armed" : "not armed");
		separator = ", ";
	}
	if (descriptor->known & DESCRIPTOR_SIGNO) {
		say(line, "%ssends %s", separator, signal_label(descriptor->signo ?: SIGIO));
		separator = ", ";
	}
	if (descriptor->known & DESCRIPTOR_OWNER && descriptor->owner)
		say(line, "%sowned by %s %d", separator, scope_names[descriptor->owner_scope],
		    descriptor->owner);
}

static void limit_say(struct line *line, const struct event *event)
{
	say(line, "%s %s ", resource_name(event->limit.resource),
	    event->snapshot ? "is" : "set to");
	if (event->limit.soft == UINT64_MAX)
		say(line, "unlimited");
	else
		say(line, "%" PRIu64, event->limit.soft);
	if (event->limit.setter)
		say_owned(line, " by ", identity_describe(event->limit.setter));
}

static void credentials_say(struct line *line, const struct event *event)
{
	const struct credentials_event *now = &event->credentials;

	say(line, "runs as uid %u, effective %u, gid %u%s", now->uid, now->euid, now->egid,
	    now->dumpable ? "" : ", not dumpable");
}

static void parent_death_say(struct line *line, const struct event *event)
{
	say(line, "parent-death signal: %s",
	    event->parent_death.signo ? signal_label(event->parent_death.signo) : "none");
}

static void seccomp_say(struct line *line, const struct event *event)
{
	say(line, event->seccomp.strict ? "seccomp strict mode" : "seccomp filter installed");
}

static void trace_say(struct line *line, const struct event *event)
{
	static const char *const steps[] = { "attached by ", "trace options set by ",
					     "written to by ", "released by " };

	say_owned(line, steps[event->trace.step], identity_describe(event->trace.tracer));
	say(line, " via %s%s", via_name(event->via ?: VIA_PTRACE),
	    event->trace.exit_kill ? ", to die with its tracer" : "");
}

static void region_say(struct line *line, const struct event *event)
{
	const struct region_event *region = &event->region;

	say(line, "0x%" PRIx64 " is %s%s", region->address, region->mapped ? "in " : "not mapped",
	    region->mapped ? region->path ?: "anonymous memory" : "");
}

static void file_say(struct line *line, const struct event *event)
{
	say(line, "held fd %d (%s) for %s", event->file.fd, event->file.object ?: "?",
	    event->file.writable ? "writing" : "reading");
	if (event->file.writable)
		say(line, ", %" PRIu64 " bytes", event->file.size);
}

static void oom_say(struct line *line, const struct event *event)
{
	say(line, "chosen by the OOM killer for %s", event->oom.cgroup ?: "the host");
	if (event->oom.limit)
		say_owned(line, ", limit ",
			  g_format_size_full(event->oom.limit, G_FORMAT_SIZE_IEC_UNITS));
}

static void loss_say(struct line *line, const struct event *event)
{
	say(line, "lost: %s × %" PRIu64, loss_names[event->loss.kind], event->loss.count);
	if (event->loss.reason)
		say(line, " (%s)", event->loss.reason);
}

static void blind_spot_say(struct line *line, const struct event *event)
{
	say(line, "blind spot: %s", event->blind_spot.text ?: "?");
}

static void damage_say(struct line *line, const struct event *event)
{
	say(line, "%s at byte %" PRIu64 ", %" PRIu64 " bytes skipped: %s",
	    event->damage.cut_short ? "cut short" : "damaged", event->damage.offset,
	    event->damage.size, event->damage.reason ?: "?");
}

static void sampling_say(struct line *line, const struct event *event)
{
	say(line, "sampling %s", event->sampling.event ?: "?");
	if (event->sampling.frequency)
		say(line, " at %u Hz", event->sampling.frequency);
}

char *event_describe(const struct event *event, bool with_arguments)
{
	static void (*const sayers[EVENT_TYPE_COUNT])(struct line *, const struct event *) = {
		[EVENT_START] = start_say,
		[EVENT_END] = end_say,
		[EVENT_PROCESS] = process_say,
		[EVENT_FORK] = fork_say,
		[EVENT_EXEC] = exec_say,
		[EVENT_EXIT] = exit_say,
		[EVENT_THREAD] = thread_say,
		[EVENT_SIGNAL] = signal_say,
		[EVENT_DELIVERY] = delivery_say,
		[EVENT_SIGACTION] = sigaction_say,
		[EVENT_ALTSTACK] = altstack_say,
		[EVENT_TIMER] = timer_say,
		[EVENT_DESCRIPTOR] = descriptor_say,
		[EVENT_LIMIT] = limit_say,
		[EVENT_CREDENTIALS] = credentials_say,
		[EVENT_PARENT_DEATH] = parent_death_say,
		[EVENT_SECCOMP] = seccomp_say,
		[EVENT_TRACE] = trace_say,
		[EVENT_REGION] = region_say,
		[EVENT_FILE] = file_say,
		[EVENT_OOM] = oom_say,
		[EVENT_LOSS] = loss_say,
		[EVENT_BLIND_SPOT] = blind_spot_say,
		[EVENT_DAMAGE] = damage_say,
		[EVENT_SAMPLING] = sampling_say,
	};
	g_autoptr(GString) text = g_string_new(NULL);
	struct line line = { text, with_arguments };

	if (!sayers[event->type])
		return g_strdup(event_type_name(event->type));
	sayers[event->type](&line, event);
	return text_printable(text->str);
}
