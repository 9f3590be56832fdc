/* Streams deaths to standard output, and keeps the metrics file current. */
#include "sigwatch/commands/fleet.h"

#include "core/fields.h"
#include "core/files.h"
#include "probes/imports/twins.h"
#include "reports/explanation.h"
#include "sigwatch/watch/merge.h"
#include "sigwatch/watch/recorder_options.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define METRICS_CHANGED_NS NS_PER_S
#define METRICS_IDLE_NS (30 * NS_PER_S)
#define DYING_MAX 256

struct fleet {
	struct explanation *explanation;
	bool audited;
	GQueue dying; /* exits, kept from the explanation while the record of a kill may follow */
	const char *metrics_path;
	int metrics_folder;
	GThreadPool *metrics_writer;
	bool metrics_failing; /* the writer's */
	uint64_t written_at;
	bool changed;
	GTree *deaths; /* counts, by cause */
	uint64_t events;
	uint64_t losses[LOST_MAPPINGS + 1];
};

static void death_report(void *context, json_t *death)
{
	struct fleet *fleet = context;
	const char *cause = string_intern(json_string_value(json_object_get(death, "cause")));
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *timestamp = g_date_time_format_iso8601(now);
	g_autoptr(json_t) entry = json_pack("{s:s, s:o}", "timestamp", timestamp, "host",
					    text_json(g_get_host_name()));

	json_object_update(entry, death);

	g_autofree char *text =
		json_dumps(entry, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
	g_autofree char *line = g_strconcat(text, "\n", NULL);

	console_output(line);
	g_tree_insert(fleet->deaths, (void *)cause,
		      GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_tree_lookup(fleet->deaths, cause)) + 1));
	fleet->changed = true;
}

static void metric_declare(GString *text, const char *name, const char *type, const char *help)
{
	g_string_append_printf(text, "# HELP sigwatch_%s %s\n# TYPE sigwatch_%s %s\n", name, help,
			       name, type);
}

static gboolean deaths_render(void *cause, void *count, void *text)
{
	g_string_append_printf(text, "sigwatch_deaths_total{cause=\"%s\"} %zu\n",
			       (const char *)cause, GPOINTER_TO_SIZE(count));
	return false;
}

static char *metrics_render(const struct fleet *fleet)
{
	GString *text = g_string_new(NULL);

	metric_declare(text, "deaths_total", "counter", "Abnormal deaths, by cause.");
	g_tree_foreach(fleet->deaths, deaths_render, text);
	metric_declare(text, "lost_total", "counter", "What the recorder had to drop, by kind.");
	for (size_t kind = 0; kind < G_N_ELEMENTS(fleet->losses); kind++)
		if (kind <= LOST_STACKS || fleet->losses[kind])
			g_string_append_printf(text,
					       "sigwatch_lost_total{kind=\"%s\"} %" PRIu64 "\n",
					       loss_names[kind], fleet->losses[kind]);
	metric_declare(text, "events_total", "counter", "Events recorded.");
	g_string_append_printf(text, "sigwatch_events_total %" PRIu64 "\n", fleet->events);
	metric_declare(text, "heartbeat_timestamp_seconds", "gauge",
		       "When the recorder last wrote this file.");
	g_string_append_printf(text, "sigwatch_heartbeat_timestamp_seconds %" PRId64 "\n",
			       g_get_real_time() / G_USEC_PER_SEC);
	return g_string_free(text, false);
}

/* By renaming, so that a scrape never sees half a file. The exporter runs as another user. */
static bool metrics_write(const struct fleet *fleet, const char *text, GError **error)
{
	g_autofree char *name = g_path_get_basename(fleet->metrics_path);
	g_autofree char *draft = g_strconcat(name, ".new", NULL);

	unlinkat(fleet->metrics_folder, draft, 0);

	auto_close int fd =
		openat(fleet->metrics_folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return (fd >= 0 && dprintf(fd, "%s", text) >= 0 && !fchmod(fd, 0644) &&
		!renameat(fleet->metrics_folder, draft, fleet->metrics_folder, name)) ||
	       fail_errno(error, "can't write the metrics to %s", fleet->metrics_path);
}

static void metrics_update(void *data, void *context)
{
	g_autofree char *text = data;
	g_autoptr(GError) error = NULL;
	struct fleet *fleet = context;

	if (!metrics_write(fleet, text, &error) && !fleet->metrics_failing)
		console_print("sigwatch: %s\n", error->message);
	fleet->metrics_failing = error;
}

struct fleet *fleet_open(const char *metrics_path, bool with_arguments, GError **error)
{
	struct fleet *fleet = g_new0(struct fleet, 1);

	fleet->explanation = explanation_new(&(struct explanation_options){
		.hide_arguments = !with_arguments, .on_death = death_report, .context = fleet });
	fleet->deaths = g_tree_new((GCompareFunc)strcmp);
	/* A counter that first appears at 1 shows no increase, so an alert would miss that death.
	 */
	for (size_t i = 0; explanation_cause_id(i); i++)
		g_tree_insert(fleet->deaths, (void *)explanation_cause_id(i), NULL);
	fleet->metrics_path = metrics_path;
	fleet->metrics_folder = metrics_path ? output_folder_open(metrics_path, error) : -1;

	g_autofree char *text = metrics_render(fleet);

	if (!metrics_path || (fleet->metrics_folder >= 0 && metrics_write(fleet, text, error)))
		return fleet;
	fleet->metrics_path = NULL;
	fleet_close(fleet);
	return NULL;
}

static void dying_release(struct fleet *fleet, GList *link)
{
	explanation_add(fleet->explanation, link->data);
	event_unref(link->data);
	g_queue_delete_link(&fleet->dying, link);
}

static int exit_compare(const void *data, const void *next)
{
	const struct event *exit = data, *event = next;

	return exit->pid != (event_birth(event) ?: event->pid) || event->time <= exit->time;
}

/* A line can't be taken back, and audit's record of a kill can come after the death. */
static void event_explain(struct fleet *fleet, const struct event *event)
{
	GList *overtaken = g_queue_find_custom(&fleet->dying, event, exit_compare);

	if (overtaken || fleet->dying.length == DYING_MAX)
		dying_release(fleet, overtaken ?: fleet->dying.head);
	if (event->type == EVENT_START)
		fleet->audited = g_strv_contains(event->start.backends, audit_backend.name);
	if (fleet->audited && event->type == EVENT_EXIT && event->exit.signo)
		g_queue_push_tail(&fleet->dying, (void *)event_copy(event));
	else
		explanation_add(fleet->explanation, event);
}

void fleet_add(struct fleet *fleet, const struct event *event)
{
	fleet->events++;
	if (event->type == EVENT_LOSS) {
		fleet->losses[event->loss.kind] += event->loss.count;
		fleet->changed = true;
	}
	event_explain(fleet, event);
}

void fleet_tick(struct fleet *fleet)
{
	uint64_t now = clock_now();

	for (const struct event *exit;
	     (exit = g_queue_peek_head(&fleet->dying)) && now > exit->time + MERGE_PATIENCE;)
		dying_release(fleet, fleet->dying.head);
	if (!fleet->metrics_path ||
	    now - fleet->written_at < (fleet->changed ? METRICS_CHANGED_NS : METRICS_IDLE_NS))
		return;
	/* Started here, where the watch has blocked the signals that threads inherit. */
	if (!fleet->metrics_writer)
		fleet->metrics_writer = g_thread_pool_new(metrics_update, fleet, 1, false, NULL);
	if (!g_thread_pool_unprocessed(fleet->metrics_writer))
		g_thread_pool_push(fleet->metrics_writer, metrics_render(fleet), NULL);
	fleet->written_at = now;
	fleet->changed = false;
}

void fleet_close(struct fleet *fleet)
{
	if (!fleet)
		return;
	while (fleet->dying.head)
		dying_release(fleet, fleet->dying.head);
	explanation_finish(fleet->explanation);
	if (fleet->metrics_writer)
		g_thread_pool_free(fleet->metrics_writer, false, true);
	if (fleet->metrics_path)
		metrics_update(metrics_render(fleet), fleet);
	explanation_free(fleet->explanation);
	g_tree_unref(fleet->deaths);
	descriptor_close(&fleet->metrics_folder);
	g_free(fleet);
}
