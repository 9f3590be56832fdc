/* What a check shows of a process's state. */
#include "reports/check_state.h"

#include "reports/event_text.h"

#define REALTIME_SIGNALS (~0ULL << (SIGNAL_RT_FIRST - 1))
#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define MOSTLY_BLOCKED 48

static void row_add(json_t *rows, json_t *row, const char *text)
{
	json_object_set_new(row, "text", text_json(phrase_take(text_printable(text))));
	json_array_append_new(rows, row);
}

const char *say_mask(uint64_t mask)
{
	const char *list = NULL;

	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		int first = signo;

		if (!(mask & SIGNAL_BIT(signo)))
			continue;
		while (signo > SIGSYS && signo < SIGNAL_MAX && mask & SIGNAL_BIT(signo + 1))
			signo++;

		const char *item =
			first == signo ? signal_label(signo) : phrase("%d to %d", first, signo);

		list = list ? phrase("%s, %s", list, item) : item;
	}
	return list ?: "none";
}

json_t *mask_json(uint64_t mask)
{
	json_t *array = json_array();

	for (int signo = 1; signo <= SIGNAL_MAX; signo++)
		if (mask & SIGNAL_BIT(signo))
			json_array_append_new(array, json_integer(signo));
	return array;
}

static const char *say_flags(uint64_t flags, json_t *names)
{
	static const struct {
		uint32_t flag;
		const char *name;
	} known[] = {
		{ SA_SIGINFO, "SA_SIGINFO" },     { SA_ONSTACK, "SA_ONSTACK" },
		{ SA_RESTART, "SA_RESTART" },     { SA_NODEFER, "SA_NODEFER" },
		{ SA_RESETHAND, "SA_RESETHAND" },
	};
	const char *text = "";

	for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
		if (!(flags & known[i].flag))
			continue;
		text = phrase("%s%s%s", text, *text ? "|" : ", ", known[i].name);
		json_array_append_new(names, json_string(known[i].name));
	}
	return text;
}

json_t *check_signals(const struct process *process)
{
	json_t *rows = json_array();

	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		enum action action = process_action(process, signo);
		const struct event *event = process->dispositions[signo].action.event;

		if (action == ACTION_DEFAULT)
			continue;

		bool named = action == ACTION_HANDLER && event && event->sigaction.handler;
		json_t *flags = named ? json_array() : json_null();
		const char *text = action == ACTION_IGNORE ? "ignored" : "a handler";

		if (named)
			text = phrase("%s%s", say_handler(event),
				      say_flags(event->sigaction.flags, flags));
		row_add(rows,
			json_pack("{s:i, s:s, s:s, s:o, s:o}", "signo", signo, "signal",
				  signal_name(signo), "action",
				  action == ACTION_IGNORE ? "ignore" : "handler", "handler",
				  frame_json(named ? event->sigaction.handler_frame : NULL),
				  "flags", flags),
			text);
	}
	return rows;
}

static const char *say_blocked(uint64_t blocked)
{
	if (__builtin_popcountll(blocked) < MOSTLY_BLOCKED)
		return say_mask(blocked);
	return ~(blocked | UNBLOCKABLE) ? phrase("all but %s", say_mask(~(blocked | UNBLOCKABLE)))
					: "all";
}

json_t *check_threads(const struct process *process)
{
	g_autoptr(GList) threads = process_threads(process);
	json_t *rows = json_array();

	for (GList *at = threads; at; at = at->next) {
		const struct thread *thread = at->data;
		const struct event *altstack = thread->altstack.event;

		if (!thread->state.event)
			continue;

		const struct thread_event *state = &thread->state.event->thread;

		row_add(rows,
			json_pack("{s:i, s:o, s:o, s:o, s:o}", "tid", thread->tid, "name",
				  text_json(state->name), "blocked", mask_json(state->blocked),
				  "pending", mask_json(state->pending), "altstack_size",
				  altstack ? json_integer(altstack->altstack.size) : json_null()),
			phrase("blocks %s%s%s", say_blocked(state->blocked),
			       state->pending ? phrase("; pending: %s", say_mask(state->pending))
					      : "",
			       altstack ? phrase("; alternate stack of %s",
						 say_size(altstack->altstack.size))
					: ""));
	}
	return rows;
}

static json_t *timer_json(const struct timer_event *timer)
{
	static const char *const kinds[] = { TIMER_KINDS(ENUM_NAME) };

	return json_pack("{s:s, s:o, s:b, s:I, s:I}", "kind", kinds[timer->kind], "id",
			 timer->kind == TIMER_POSIX ? json_integer(timer->id) : json_null(),
			 "armed", timer->armed, "value_ns", (json_int_t)timer->value_ns,
			 "interval_ns", (json_int_t)timer->interval_ns);
}

static json_t *descriptor_json(const struct descriptor_event *descriptor)
{
	return json_pack("{s:i, s:o, s:o, s:b}", "fd", descriptor->fd, "object",
			 text_json(descriptor->object), "owner",
			 descriptor->owner ? json_integer(descriptor->owner) : json_null(),
			 "close_on_exec", descriptor->close_on_exec);
}

static const char *say_schedule(const struct event *event)
{
	if (event->type == EVENT_DESCRIPTOR)
		return event->descriptor.owner && event->descriptor.owner != event->pid
			       ? phrase(" to %d", event->descriptor.owner)
			       : "";
	if (event->timer.interval_ns && event->timer.armed)
		return phrase(" every %s", say_duration(event->timer.interval_ns));
	if (event->timer.value_ns)
		return phrase(" in %s", say_duration(event->timer.value_ns));
	return " when it is armed";
}

json_t *check_sources(const struct process *process, enum event_type type)
{
	json_t *rows = json_array();

	for (unsigned i = 0; i < process->sources->len; i++) {
		const struct source *source = &g_array_index(process->sources, struct source, i);
		const struct event *event = source->latest.event;
		int signo = source_signo(source);

		if (event->type != type || !signo)
			continue;

		bool timer = type == EVENT_TIMER;
		bool known = timer || event->descriptor.known & DESCRIPTOR_SIGNO;
		json_t *row =
			timer ? timer_json(&event->timer) : descriptor_json(&event->descriptor);

		json_object_set_new(row, "signo", known ? json_integer(signo) : json_null());
		row_add(rows, row,
			phrase("%s sends %s%s%s", say_source(event),
			       known ? signal_label(signo)
				     : "SIGIO, unless it was given another signal",
			       say_schedule(event),
			       known && source_is_live(source, process, event->time) &&
					       process_action(process, signo) == ACTION_DEFAULT
				       ? ", which has no handler"
				       : ""));
	}
	return rows;
}

json_t *check_limits(const struct process *process)
{
	json_t *rows = json_array();

	for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
		const struct event *event = process->limits[resource].event;

		if (!event || event->limit.soft == UINT64_MAX)
			continue;
		row_add(rows,
			json_pack("{s:s, s:I, s:o}", "resource", resource_name(resource), "soft",
				  (json_int_t)event->limit.soft, "hard",
				  event->limit.hard == UINT64_MAX
					  ? json_null()
					  : json_integer(event->limit.hard)),
			phrase("%s %s", resource_name(resource),
			       say_limit(resource, event->limit.soft)));
	}
	return rows;
}

static const char *profiler_of(const char *path)
{
	static const struct {
		const char *pattern;
		const char *name;
	} profilers[] = {
		{ "*/libprofiler.so*", "gperftools" },
		{ "*/libtcmalloc_and_profiler.so*", "gperftools" },
		{ "*/libasyncProfiler*", "async-profiler" },
		{ "*/libjavaProfiler*", "Datadog's Java profiler" },
		{ "*/libdd_profiling*", "ddprof" },
		{ "*/libtpsstool.so*", "Intel VTune" },
		{ "*/libittnotify_collector.so*", "Intel VTune" },
		{ "*/pinbin", "Intel Pin" },
		{ "*/libgp-collector.so*", "gprofng" },
		{ "*/libhpcrun.so*", "HPCToolkit" },
		{ "*/libpapi.so*", "PAPI" },
		{ "*/libcoz.so*", "Coz" },
		{ "*/libheaptrack_*", "heaptrack" },
		{ "*/libyjpagent.so*", "YourKit" },
		{ "*/libjprofilerti.so*", "JProfiler" },
		{ "*/stackprof.so", "stackprof" },
		{ "*/libscalene.so*", "Scalene" },
		{ "*/vgpreload_*", "Valgrind" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(profilers); i++)
		if (g_pattern_match_simple(profilers[i].pattern, path))
			return profilers[i].name;
	return NULL;
}

static void profiler_add(json_t *rows, const char *name, const char *path, const char *text)
{
	row_add(rows, json_pack("{s:o, s:o}", "name", text_json(name), "module", text_json(path)),
		text);
}

json_t *check_profilers(const struct process *process, const char *const *libraries)
{
	json_t *rows = json_array();

	for (const char *const *path = libraries; path && *path; path++)
		if (profiler_of(*path))
			profiler_add(rows, profiler_of(*path), *path,
				     phrase("%s (%s)", profiler_of(*path), *path));

	/* One that is not known by name still shows by what it does. */
	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		const struct source *source = process_live_source(process, signo, 0);
		const struct event *action = process->dispositions[signo].action.event;
		const struct frame *handler = action ? action->sigaction.handler_frame : NULL;

		if (source && handler && source_samples_cpu(source) &&
		    !profiler_of(handler->module->path))
			profiler_add(rows, NULL, handler->module->path,
				     phrase("%s samples with %s from %s", say_handler(action),
					    signal_label(signo), say_source(source->latest.event)));
	}
	return rows;
}

uint64_t check_free_signals(const struct process *process)
{
	g_autoptr(GList) threads = process_threads(process);
	uint64_t used = process->caught | process->ignored;

	for (unsigned i = 0; i < process->sources->len; i++) {
		int signo = source_signo(&g_array_index(process->sources, struct source, i));

		used |= signo ? SIGNAL_BIT(signo) : 0;
	}
	/* One that is singled out for blocking is being read with signalfd or sigwait. */
	for (GList *at = threads; at; at = at->next) {
		const struct event *state = ((const struct thread *)at->data)->state.event;

		if (state && __builtin_popcountll(state->thread.blocked) < MOSTLY_BLOCKED)
			used |= state->thread.blocked;
		used |= state ? state->thread.pending : 0;
	}
	return REALTIME_SIGNALS & ~used;
}
