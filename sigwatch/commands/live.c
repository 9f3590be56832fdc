/* Shows what a person watching would want to see: signals, sources, programs and bad ends. */
#include "sigwatch/commands/live.h"

#include "reports/event_log.h"
#include "sigwatch/watch/recorder_options.h"

#define FIRST_FOLD_NS NS_PER_S
#define FOLD_MAX_NS (64 * NS_PER_S)
#define LINES_A_SECOND 40
#define FOLDS_MAX 4096

/* Events that differ only in time and thread. */
struct fold {
	uint64_t key;
	const struct event *first;
	char *name;
	uint64_t repeats;
	uint64_t since;
	uint64_t last;
	uint64_t period; /* doubles, so that a steady source fades out */
};

struct live {
	struct event_log *log;
	GHashTable *folds;
	struct fold *recent;
	pid_t ending;
	uint64_t second_began;
	unsigned lines_left;
	uint64_t withheld;
};

static void fold_free(void *data)
{
	struct fold *fold = data;

	event_unref(fold->first);
	g_free(fold->name);
	g_free(fold);
}

struct live *live_new(void)
{
	struct live *live = g_new0(struct live, 1);

	live->log = event_log_new();
	live->folds = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, fold_free);
	live->lines_left = LINES_A_SECOND;
	return live;
}

/* Children end, and Go preempts itself, all the time. */
static bool signal_is_routine(const struct event *event)
{
	return event->via == VIA_CHILD || (event->signal.signo == SIGURG && event->signal.sender &&
					   event->signal.sender->pid == event->pid);
}

/* Runtimes set dozens of handlers as they start; the log has those. */
static bool event_is_shown(const struct event *event)
{
	switch (event->type) {
	case EVENT_SIGNAL:
		return !signal_is_routine(event);
	case EVENT_EXIT:
		return event->exit.code;
	case EVENT_TIMER:
		return event->timer.armed;
	case EVENT_DESCRIPTOR:
		return event->descriptor.async;
	case EVENT_CREDENTIALS:
	case EVENT_SECCOMP:
		return !event->snapshot;
	case EVENT_EXEC:
	case EVENT_TRACE:
	case EVENT_OOM:
	case EVENT_LOSS:
		return true;
	default:
		return false;
	}
}

/* 0 for an event that is never folded. */
static uint64_t fold_key(const struct event *event)
{
	uint64_t subject;

	if (event->type == EVENT_SIGNAL)
		/* Standard signals merge by chance, which is no news. */
		subject = (uint64_t)(event->signal.sender ? event->signal.sender->pid : 0) << 11 |
			  (event->signal.result == RESULT_MERGED ? 0 : event->signal.result) << 7 |
			  (event->signal.signo & 127);
	else if (event->type == EVENT_TIMER)
		subject = event->timer.kind;
	else if (event->type == EVENT_TRACE)
		subject = event->trace.step;
	else if (event->type == EVENT_DESCRIPTOR)
		subject = event->descriptor.fd << 3 | event->descriptor.changed;
	else
		return 0;
	return (subject << 28 | (uint64_t)event->pid << 6 | event->via) * EVENT_TYPE_COUNT +
	       event->type;
}

static bool line_allowed(struct live *live, uint64_t events)
{
	if (!live->lines_left) {
		live->withheld += events;
		return false;
	}
	live->lines_left--;
	return true;
}

static void fold_print(struct live *live, struct fold *fold)
{
	if (fold->repeats && line_allowed(live, fold->repeats)) {
		struct event event = *fold->first;
		g_autofree char *span = text_duration(fold->last - MIN(fold->since, fold->last));

		event.time = fold->last;
		event.stack = NULL;

		g_autofree char *line = event_log_line(live->log, &event, fold->name);
		console_print("%s  × %" G_GUINT64_FORMAT " more in %s\n", line, fold->repeats,
			      span);
	}
	fold->repeats = 0;
	fold->since = fold->last;
}

static gboolean fold_end(void *key, void *fold, void *live)
{
	fold_print(live, fold);
	return true;
}

static gboolean fold_end_with_process(void *key, void *value, void *context)
{
	struct live *live = context;
	struct fold *fold = value;

	return fold->first->pid == live->ending && fold_end(key, fold, live);
}

static bool repeat_count(struct live *live, const struct event *event)
{
	uint64_t key = fold_key(event);

	if (!key)
		return false;
	if (!live->recent || live->recent->key != key)
		live->recent = g_hash_table_lookup(live->folds, &key);
	if (live->recent) {
		live->recent->repeats++;
		live->recent->last = event->time;
		return true;
	}
	if (g_hash_table_size(live->folds) < FOLDS_MAX) {
		struct fold fold = { key,
				     event_copy(event),
				     g_strdup(event_log_name(live->log, event->pid)),
				     0,
				     event->time,
				     event->time,
				     FIRST_FOLD_NS };

		live->recent = g_memdup2(&fold, sizeof(fold));
		g_hash_table_add(live->folds, live->recent);
	}
	return false;
}

void live_add(struct live *live, const struct event *event)
{
	if (event->type == EVENT_EXIT || event->type == EVENT_EXEC) {
		live->ending = event->pid;
		live->recent = NULL;
		g_hash_table_foreach_remove(live->folds, fold_end_with_process, live);
	}
	if (event_is_shown(event) && !repeat_count(live, event) && line_allowed(live, 1)) {
		g_autofree char *line =
			event_log_line(live->log, event, event_log_name(live->log, event->pid));

		console_print("%s\n", line);
	}
	event_log_follow(live->log, event);
}

static void withheld_print(struct live *live)
{
	if (live->withheld)
		console_print("%11s %" G_GUINT64_FORMAT " more events are in the recording only\n",
			      "...", live->withheld);
	live->withheld = 0;
	live->lines_left = LINES_A_SECOND;
}

static gboolean fold_review(void *key, void *value, void *context)
{
	struct live *live = context;
	struct fold *fold = value;

	if (live->second_began < fold->since + fold->period)
		return false;
	if (!fold->repeats)
		return true;
	fold_print(live, fold);
	fold->period = MIN(2 * fold->period, FOLD_MAX_NS);
	return false;
}

void live_tick(struct live *live)
{
	uint64_t now = clock_now();

	if (now - live->second_began < NS_PER_S)
		return;
	live->second_began = now;
	live->recent = NULL;
	withheld_print(live);
	g_hash_table_foreach_remove(live->folds, fold_review, live);
}

void live_close(struct live *live)
{
	if (!live)
		return;
	g_hash_table_foreach_remove(live->folds, fold_end, live);
	withheld_print(live);
	g_hash_table_unref(live->folds);
	event_log_free(live->log);
	g_free(live);
}
