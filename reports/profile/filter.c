/* Selects events by process, thread and time. */
#include "reports/profile/filter.h"

#include "core/text.h"

struct ending {
	pid_t pid;
	struct time_origin origin;
	uint64_t last_time;
	GHashTable *crashes; /* by pid: when the last signal that can dump core was sent to it */
	pid_t dead;
	int signo;
	uint64_t time;
};

static bool task_accepts(const struct filter *filter, pid_t pid, pid_t tid)
{
	return (!filter->pid || pid == filter->pid) && (!filter->tid || tid == filter->tid);
}

bool filter_accepts(const struct filter *filter, const struct event *event, uint64_t origin)
{
	uint64_t time = event->time > origin ? event->time - origin : 0;

	if (time < filter->since || (filter->until && time > filter->until))
		return false;
	if (event->type == EVENT_SAMPLE)
		return task_accepts(filter, event->pid, event->tid) &&
		       (!filter->thread_name ||
			!g_strcmp0(filter->thread_name, event->sample.thread_name));
	if (event->type == EVENT_SIGNAL && event->signal.sender &&
	    task_accepts(filter, event->signal.sender->pid, event->signal.sender_tid))
		return true;
	return !event->pid || task_accepts(filter, event->pid, event->tid);
}

char *filter_describe(const struct filter *filter)
{
	g_autoptr(GString) parts = g_string_new(NULL);

	if (filter->pid)
		g_string_append_printf(parts, ", pid %d", filter->pid);
	if (filter->tid)
		g_string_append_printf(parts, ", thread %d", filter->tid);
	if (filter->thread_name)
		g_string_append_printf(parts, ", threads named %s", filter->thread_name);
	if (filter->window)
		g_string_append_printf(parts, ", %s", filter->window);
	if (filter->since || filter->until)
		g_string_append_printf(parts, ", from %.3f s", (double)filter->since / NS_PER_S);
	if (filter->until)
		g_string_append_printf(parts, " to %.3f s", (double)filter->until / NS_PER_S);
	return parts->len ? g_strdup_printf("Only%s.", parts->str + 1) : NULL;
}

struct ending *ending_new(pid_t pid)
{
	struct ending *ending = g_new0(struct ending, 1);

	ending->pid = pid;
	ending->crashes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return ending;
}

static void exit_note(struct ending *ending, const struct event *event)
{
	const uint64_t *crash = g_hash_table_lookup(ending->crashes, GINT_TO_POINTER(event->pid));

	if (event->exit.signo || !ending->signo) {
		ending->dead = event->pid;
		ending->signo = event->exit.signo;
		/* Writing a core can take seconds, in which the program itself no longer runs. */
		ending->time = event->exit.core_dumped && crash ? *crash : event->time;
	}
	g_hash_table_remove(ending->crashes, GINT_TO_POINTER(event->pid));
}

void ending_add(void *context, const struct event *event)
{
	struct ending *ending = context;

	time_origin_note(&ending->origin, event);
	ending->last_time = MAX(ending->last_time, event->time);
	if (ending->pid && event->pid != ending->pid)
		return;
	if (event->type == EVENT_EXIT)
		exit_note(ending, event);
	if (event->type == EVENT_SIGNAL && signal_is_valid(event->signal.signo) &&
	    signal_default_action(event->signal.signo) == DEFAULT_CORE)
		g_hash_table_insert(ending->crashes, GINT_TO_POINTER(event->pid),
				    g_memdup2(&event->time, sizeof(event->time)));
}

void ending_apply(struct ending *ending, uint64_t span, struct filter *filter)
{
	uint64_t time = ending->dead ? ending->time : ending->last_time;
	g_autofree char *length = text_duration(span);
	g_autoptr(GString) window = g_string_new(NULL);

	g_string_printf(window, "the last %s before ", length);
	if (ending->signo)
		g_string_append_printf(window, "pid %d died of %s", ending->dead,
				       signal_label(ending->signo));
	else if (ending->dead)
		g_string_append_printf(window, "pid %d ended", ending->dead);
	else
		g_string_append(window, "the recording ended");
	filter->window = string_intern(window->str);
	filter->until = time > ending->origin.time ? time - ending->origin.time : 1;
	filter->since = filter->until > span ? filter->until - span : 0;
	g_hash_table_unref(ending->crashes);
	g_free(ending);
}
