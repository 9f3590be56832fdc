/* Looks at threads some time after a handler began, and unwinds those that have not moved. */
#include "sigwatch/watch/stuck.h"

#include "core/stacks/spaces.h"
#include "probes/calls.h"
#include "probes/proc/proc.h"

#include <linux/audit.h>
#include <sys/uio.h>

#define LOOK_INTERVAL_NS (250 * NS_PER_MS)
#define FIRST_REPORT_NS NS_PER_S

/* A handler that the kernel does not mark by blocking its signal is forgotten after this. */
#define UNMARKED_PATIENCE_NS (5 * NS_PER_S)

struct suspect {
	pid_t pid;
	pid_t tid;
	uint64_t delivered_at;
	uint64_t marks; /* signals that stay blocked while their handlers run */
	bool unmarked;
	uint64_t switches;
	uint64_t asleep_since;
	uint64_t report_after;
};

struct stuck_watch {
	struct spaces_options options;
	struct event_sink sink;
	GHashTable *suspects; /* by tid */
	uint64_t now;
};

struct stuck_watch *stuck_watch_new(const char *const *search_dirs, struct event_sink sink)
{
	struct stuck_watch *watch = g_new0(struct stuck_watch, 1);

	watch->options = (struct spaces_options){ .live = true, .search_dirs = search_dirs };
	watch->sink = sink;
	watch->suspects = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return watch;
}

void stuck_watch_free(struct stuck_watch *watch)
{
	if (!watch)
		return;
	g_hash_table_unref(watch->suspects);
	g_free(watch);
}

void stuck_watch_note(struct stuck_watch *watch, const struct event *event)
{
	if (event->delivery.action != ACTION_HANDLER || !signal_is_valid(event->delivery.signo))
		return;

	struct suspect *suspect = g_hash_table_lookup(watch->suspects, GINT_TO_POINTER(event->tid));

	if (!suspect) {
		suspect = g_new0(struct suspect, 1);
		g_hash_table_insert(watch->suspects, GINT_TO_POINTER(event->tid), suspect);
	}
	suspect->pid = event->pid;
	suspect->tid = event->tid;
	suspect->delivered_at = event->time;
	suspect->marks |= SIGNAL_BIT(event->delivery.signo);
	suspect->unmarked |= event->delivery.flags & SA_NODEFER;
}

static bool memory_read(void *context, uint64_t address, void *buffer, size_t size)
{
	struct iovec here = { buffer, size }, there = { GSIZE_TO_POINTER(address), size };

	return process_vm_readv(*(pid_t *)context, &here, 1, &there, 1, 0) == (ssize_t)size;
}

/* /proc/PID/syscall gives a sleeping thread's call, stack pointer and instruction pointer. */
static const struct stack *sleeper_unwind(struct stuck_watch *watch, struct suspect *suspect,
					  const char **syscall)
{
	g_autofree char *text = proc_read(suspect->tid, "syscall", NULL);
	g_auto(GStrv) words = g_strsplit(text ?: "", " ", -1);
	size_t count = g_strv_length(words);
	struct unwind_input input = { .read = memory_read, .read_context = &suspect->tid };

	if (count < 3)
		return NULL;
	if (*words[0] != '-')
		*syscall = syscall_name(AUDIT_ARCH_X86_64, strtol(words[0], NULL, 10));
	input.registers.value[REGISTER_SP] = strtoull(words[count - 2], NULL, 16);
	input.registers.value[REGISTER_IP] = strtoull(words[count - 1], NULL, 16);
	input.registers.known = 1 << REGISTER_SP | 1 << REGISTER_IP;

	struct spaces *spaces = spaces_new(&watch->options);
	const struct stack *stack = spaces_load(spaces, suspect->pid)
					    ? spaces_stack(spaces, suspect->pid, &input)
					    : NULL;

	spaces_free(spaces);
	return stack;
}

static bool stack_is_in_handler(const struct stack *stack)
{
	for (uint32_t i = 0; stack && i < stack->depth; i++)
		if (frame_is_signal_frame(stack->frames[i]))
			return true;
	return false;
}

static bool sleeper_report(struct stuck_watch *watch, struct suspect *suspect,
			   const struct proc_status *status)
{
	struct event event = proc_thread_event(suspect->tid, status);
	struct proc_status after;

	event.stack = sleeper_unwind(watch, suspect, &event.thread.syscall);
	event.thread.asleep_ns = watch->now - suspect->asleep_since;

	/* If it ran meanwhile, the stack may be a mixture of two. */
	bool stuck = stack_is_in_handler(event.stack) && proc_status_read(suspect->tid, &after) &&
		     after.switches == status->switches && after.state == status->state;

	if (stuck)
		event_emit(watch->sink, &event);
	stack_unref(event.stack);
	suspect->report_after *= 2;
	return stuck;
}

static gboolean suspect_is_cleared(void *key, void *value, void *context)
{
	struct stuck_watch *watch = context;
	struct suspect *suspect = value;
	int64_t age = watch->now - suspect->delivered_at;
	struct proc_status status;

	if (!proc_status_read(suspect->tid, &status) || status.pid != suspect->pid)
		return true;
	if (!(status.blocked & suspect->marks) &&
	    !(suspect->unmarked && (age < (int64_t)UNMARKED_PATIENCE_NS || suspect->asleep_since)))
		return true;
	if (!strchr("SD", status.state) || status.switches != suspect->switches) {
		suspect->switches = status.switches;
		suspect->asleep_since =
			age < (int64_t)UNMARKED_PATIENCE_NS || status.blocked & suspect->marks
				? watch->now
				: 0;
		suspect->report_after = FIRST_REPORT_NS;
		return false;
	}
	return suspect->asleep_since &&
	       watch->now - suspect->asleep_since >= suspect->report_after &&
	       !sleeper_report(watch, suspect, &status);
}

void stuck_watch_tick(struct stuck_watch *watch, uint64_t now)
{
	if (now - watch->now < LOOK_INTERVAL_NS)
		return;
	watch->now = now;
	g_hash_table_foreach_remove(watch->suspects, suspect_is_cleared, watch);
}
