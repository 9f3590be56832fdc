/* Names, quantities and signals in words. */
#include "reports/explanation/phrases.h"

#include "reports/event_text.h"

#define STACK_FRAMES_SHOWN 4

static thread_local GPtrArray *phrases;

const char *phrase_take(char *text)
{
	if (!phrases)
		phrases = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(phrases, text);
	return text;
}

const char *phrase(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	return phrase_take(text);
}

void phrases_release(void)
{
	if (phrases)
		g_ptr_array_unref(g_steal_pointer(&phrases));
}

const char *say_name(const struct identity *identity)
{
	const char *slash = identity && identity->exe ? strrchr(identity->exe, '/') : NULL;

	if (slash && identity->comm && strlen(identity->comm) == COMM_LENGTH &&
	    g_str_has_prefix(slash + 1, identity->comm))
		return slash + 1;
	if (identity && identity->comm)
		return identity->comm;
	return identity && identity->pid ? phrase("pid %d", identity->pid)
					 : "an unidentified process";
}

const char *say_who(const struct identity *identity)
{
	if (!identity || !identity->comm || !identity->pid)
		return say_name(identity);
	return phrase("%s (pid %d)", say_name(identity), identity->pid);
}

const char *say_duration(uint64_t ns)
{
	return phrase_take(text_duration(ns));
}

const char *say_gap(const struct event *first, const struct event *second)
{
	return say_duration(event_gap(first, second));
}

const char *say_size(uint64_t bytes)
{
	if (bytes < 65536)
		return phrase("%" PRIu64 " byte%s", bytes, bytes == 1 ? "" : "s");
	return phrase_take(g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS));
}

const char *say_times(uint64_t count)
{
	return count == 1 ? "once" : phrase("%" PRIu64 " times", count);
}

const char *say_handler(const struct event *sigaction)
{
	if (sigaction->sigaction.handler_frame)
		return phrase_take(frame_describe(sigaction->sigaction.handler_frame));
	if (sigaction->sigaction.handler)
		return phrase("the code at 0x%" PRIx64, sigaction->sigaction.handler);
	return "an unnamed function";
}

const char *say_stack(const struct stack *stack)
{
	return stack && stack->depth ? phrase_take(stack_describe(stack, STACK_FRAMES_SHOWN))
				     : NULL;
}

static const char *say_descriptor(int fd, const char *object)
{
	if (object && g_str_has_prefix(object, "anon_inode:"))
		object += strlen("anon_inode:");
	if (fd < 0)
		return object ?: "a descriptor";
	return object ? phrase("fd %d %s", fd, object) : phrase("fd %d", fd);
}

static const char *say_itimer(int signo)
{
	if (signo == SIGALRM)
		return "the alarm timer (ITIMER_REAL)";
	return signo == SIGPROF ? "the ITIMER_PROF timer" : "the ITIMER_VIRTUAL timer";
}

const char *say_source(const struct event *event)
{
	if (event->type == EVENT_DESCRIPTOR)
		return say_descriptor(event->descriptor.fd, event->descriptor.object);
	if (event->timer.kind == TIMER_POSIX)
		return phrase("POSIX timer %d", event->timer.id);
	return say_itimer(event->timer.signo);
}

const char *say_origin(const struct event *signal)
{
	const struct signal_event *sent = &signal->signal;

	switch (signal->via) {
	case VIA_ITIMER:
		return say_itimer(sent->signo);
	case VIA_POSIX_TIMER:
		return sent->timer < 0 ? "a POSIX timer" : phrase("POSIX timer %d", sent->timer);
	case VIA_DESCRIPTOR:
		return say_descriptor(sent->fd, sent->object);
	case VIA_PERF_TRAP:
		return "a perf event";
	case VIA_MESSAGE_QUEUE:
		return "a message queue";
	case VIA_TERMINAL:
		return sent->object ? phrase("the terminal %s", sent->object) : "the terminal";
	case VIA_OOM:
		return "the OOM killer";
	case VIA_UNKNOWN:
		return "an unknown source";
	default:
		return via_is_send(signal->via) ? say_who(sent->sender) : "the kernel";
	}
}

static const char *say_send(const struct event *signal)
{
	const struct signal_event *sent = &signal->signal;
	const char *label = signal_label(sent->signo), *call = via_name(signal->via);

	if (sent->relayed)
		return phrase("%s sent %s to the recorder, which passed it on",
			      say_who(sent->sender), label);
	if (sent->sender && sent->sender->pid == signal->pid && sent->scope <= SCOPE_THREAD)
		return phrase("%s sent itself %s by %s", say_name(sent->sender), label, call);
	return phrase("%s sent %s by %s%s", say_who(sent->sender), label, call,
		      sent->scope == SCOPE_GROUP ? " to the process group"
		      : sent->scope == SCOPE_ALL ? " to every process"
						 : "");
}

const char *say_signal(const struct event *signal)
{
	const struct signal_event *sent = &signal->signal;
	const char *label = signal_label(sent->signo);

	switch (signal->via) {
	case VIA_DESCRIPTOR:
		return phrase("the kernel sent %s for %s", label, say_origin(signal));
	case VIA_FAULT:
		if (sent->code == SI_KERNEL)
			return phrase("a fault raised %s", label);
		return phrase("%s (%s) at 0x%" PRIx64, label,
			      signal_code_name(sent->signo, sent->code) ?: "a fault",
			      sent->address);
	case VIA_SIGNAL_FRAME:
		return phrase("a signal frame could not be used: %s", label);
	case VIA_CGROUP_KILL:
		return phrase("%s wrote to cgroup.kill", say_who(sent->sender));
	case VIA_PARENT_DEATH:
		return phrase("its parent thread in %s ended, and the kernel sent %s",
			      say_who(sent->sender), label);
	case VIA_ORPHANED_GROUP:
	case VIA_NAMESPACE:
	case VIA_TRACER_EXIT:
		return phrase("%s ended, and the kernel sent %s", say_who(sent->sender), label);
	default:
		return via_is_send(signal->via) ? say_send(signal)
						: phrase("%s sent %s", say_origin(signal), label);
	}
}

const char *say_limit(int resource, uint64_t value)
{
	if (value == UINT64_MAX)
		return "unlimited";
	if (resource == RLIMIT_CPU)
		return phrase("%" PRIu64 " s", value);
	if (resource == RLIMIT_RTTIME)
		return phrase("%" PRIu64 " µs", value);
	if (resource == RLIMIT_FSIZE || resource == RLIMIT_STACK)
		return say_size(value);
	return phrase("%" PRIu64, value);
}

const char *say_capital(const char *text)
{
	if (g_str_has_prefix(text, "fd "))
		return phrase("Descriptor %s", text + strlen("fd "));
	return phrase("%c%s", g_ascii_toupper(*text), *text ? text + 1 : "");
}

const char *say_blind_spot(const struct event *event)
{
	const struct blind_spot_event *spot = &event->blind_spot;

	return spot->remedy ? phrase("%s (%s)", spot->text ?: "?", spot->remedy) : spot->text;
}
