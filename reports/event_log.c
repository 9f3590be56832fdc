/* Renders events for `sigwatch log` and the live view. JSON follows the field table. */
#include "reports/event_log.h"

#include "core/fields.h"
#include "reports/digits.h"

#define STACK_FRAMES_SHOWN 3
#define RENDERINGS_MAX 4096

/* The JSON of an identity, a stack or a frame, which storms repeat. It keeps its subject alive. */
struct rendering {
	const struct identity *identity;
	const struct stack *stack;
	char *json;
};

struct event_log {
	uint64_t start;
	GHashTable *names;      /* by pid */
	GHashTable *renderings; /* by subject */
};

static void rendering_free(void *data)
{
	struct rendering *rendering = data;

	identity_unref(rendering->identity);
	stack_unref(rendering->stack);
	free(rendering->json);
	g_free(rendering);
}

struct event_log *event_log_new(void)
{
	struct event_log *log = g_new0(struct event_log, 1);

	log->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	log->renderings = g_hash_table_new_full(NULL, NULL, NULL, rendering_free);
	return log;
}

void event_log_free(struct event_log *log)
{
	g_hash_table_unref(log->names);
	g_hash_table_unref(log->renderings);
	g_free(log);
}

const char *event_log_name(const struct event_log *log, pid_t pid)
{
	return g_hash_table_lookup(log->names, GINT_TO_POINTER(pid)) ?: "";
}

static void name_set(struct event_log *log, pid_t pid, const struct identity *identity)
{
	if (identity && identity->comm)
		g_hash_table_insert(log->names, GINT_TO_POINTER(pid),
				    text_printable(identity->comm));
}

void event_log_follow(struct event_log *log, const struct event *event)
{
	log->start = log->start ?: event->time;
	if (event->type == EVENT_PROCESS && !event->via &&
	    (event->holder || !event->process.launched))
		name_set(log, event->holder ?: event->pid, event->process.identity);
	else if (event->type == EVENT_EXEC && !event->holder)
		name_set(log, event->pid, event->exec.identity);
	else if (event->type == EVENT_FORK && !event->fork.thread && !event->holder)
		g_hash_table_insert(log->names, GINT_TO_POINTER(event->fork.child),
				    g_strdup(event_log_name(log, event->pid)));
	else if (event->type == EVENT_EXIT)
		g_hash_table_remove(log->names, GINT_TO_POINTER(event->pid));
}

int64_t event_log_elapsed(const struct event_log *log, const struct event *event)
{
	return log->start && event->time ? (int64_t)(event->time - log->start) : 0;
}

char *event_log_line(const struct event_log *log, const struct event *event, const char *name)
{
	g_autofree char *what = event_describe(event, true);
	g_autofree char *caller = stack_describe(event->stack, STACK_FRAMES_SHOWN);
	char pid[16] = "";

	if (event->pid && event->type != EVENT_START)
		snprintf(pid, sizeof(pid), "%d", event->pid);
	return g_strdup_printf("%11.6f %7s %-15s %s%s%s",
			       (double)event_log_elapsed(log, event) / NS_PER_S, pid, name, what,
			       *caller ? "  at " : "", caller);
}

/* Appends the sign, and returns the rest. */
static uint64_t sign_append(GString *line, int64_t number)
{
	if (number < 0)
		g_string_append_c(line, '-');
	return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

/* For our own words, which need no escapes. */
static void word_append(GString *line, const char *word)
{
	g_string_append_c(line, '"');
	g_string_append(line, word);
	g_string_append_c(line, '"');
}

static char *json_render(json_t *value)
{
	char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

	json_decref(value);
	return text;
}

static const char *subject_render(struct event_log *log, enum field_kind kind, const void *subject)
{
	struct rendering *rendering = g_hash_table_lookup(log->renderings, subject);

	if (rendering)
		return rendering->json;
	if (g_hash_table_size(log->renderings) >= RENDERINGS_MAX)
		g_hash_table_remove_all(log->renderings);
	rendering = g_new0(struct rendering, 1);
	rendering->identity = kind == FIELD_IDENTITY ? identity_ref(subject) : NULL;
	rendering->stack = kind == FIELD_STACK ? stack_ref(subject) : NULL;
	rendering->json = json_render(rendering->identity ? identity_json(subject, true)
				      : rendering->stack  ? stack_json(subject)
							  : frame_json(subject));
	g_hash_table_insert(log->renderings, (void *)subject, rendering);
	return rendering->json;
}

static void pointer_append(struct event_log *log, GString *line, enum field_kind kind,
			   const void *pointer)
{
	if (!pointer) {
		g_string_append(line, "null");
	} else if (kind == FIELD_STRING || kind == FIELD_LIST) {
		g_autofree char *text = json_render(kind == FIELD_STRING ? text_json(pointer)
									 : text_list_json(pointer));

		g_string_append(line, text);
	} else {
		g_string_append(line, subject_render(log, kind, pointer));
	}
}

static void value_append(GString *line, const struct field *field, uint64_t value)
{
	if (field->kind == FIELD_BOOL) {
		g_string_append(line, value ? "true" : "false");
	} else if (field->kind == FIELD_ENUM) {
		word_append(line, field->names[value]);
	} else if (field->kind == FIELD_BITS) {
		/* JSON numbers lose bits past 2^53. */
		digits_append(g_string_append(line, "\"0x"), value, 16, 1);
		g_string_append_c(line, '"');
	} else if (field->kind == FIELD_OPTIONAL && value == UINT64_MAX) {
		g_string_append(line, "null");
	} else {
		digits_append(line,
			      field->kind == FIELD_UNSIGNED ? value : sign_append(line, value), 10,
			      1);
	}
}

void event_log_json(struct event_log *log, const struct event *event, GString *line)
{
	const struct event_schema *schema = &event_schemas[event->type];
	int signo = event_signo(event);

	digits_append(g_string_append(line, "{\"id\":"), event->id, 10, 1);

	uint64_t elapsed =
		sign_append(g_string_append(line, ",\"time\":"), event_log_elapsed(log, event));

	digits_append(line, elapsed / NS_PER_S, 10, 1);
	g_string_append_c(line, '.');
	digits_append(line, elapsed % NS_PER_S, 10, 9);
	word_append(g_string_append(line, ",\"type\":"), schema->name);
	if (signo > 0)
		word_append(g_string_append(line, ",\"signal\":"), signal_name(signo));
	for (const struct field *field = schema->fields; field < schema->fields + schema->count;
	     field++) {
		if (field->offset == offsetof(struct event, holder))
			continue;
		g_string_append_c(line, ',');
		word_append(line, field->name);
		g_string_append_c(line, ':');
		if (field->kind >= FIELD_STRING)
			pointer_append(log, line, field->kind, field_pointer(event, field));
		else
			value_append(line, field, field_number(event, field));
	}
	g_string_append(line, "}\n");
}
