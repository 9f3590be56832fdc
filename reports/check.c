/* A check as JSON, and as text with like rows folded. */
#include "reports/check.h"

#include "reports/check_state.h"
#include "reports/event_text.h"
#include "reports/explanation/inquiry.h"
#include "reports/explanation/layout.h"

#define ROWS_SHOWN 20
#define THREADS_NAMED 4

json_t *check_json(const struct explanation *explanation, pid_t pid, const char *const *libraries)
{
	const struct process *process = model_process(explanation->model, pid);
	const GPtrArray *blind_spots = explanation->coverage.blind_spots;

	if (!process)
		return NULL;

	json_t *hidden = json_array();

	for (unsigned i = 0; i < blind_spots->len; i++)
		json_array_append_new(hidden, text_json(say_blind_spot(blind_spots->pdata[i])));

	json_t *check = json_pack(
		"{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:o, s:o}", "process",
		identity_json(process->identity, true), "signals", check_signals(process),
		"threads", check_threads(process), "timers", check_sources(process, EVENT_TIMER),
		"descriptors", check_sources(process, EVENT_DESCRIPTOR), "limits",
		check_limits(process), "profilers", check_profilers(process, libraries), "seccomp",
		process->seccomp.event != NULL, "free_realtime_signals",
		mask_json(check_free_signals(process)), "hidden", hidden);

	json_object_set_new(check, "findings", findings_json(explanation));
	return check;
}

static const char *row_text(json_t *rows, size_t index)
{
	return json_string_value(json_object_get(json_array_get(rows, index), "text"));
}

static int row_number(json_t *rows, size_t index, const char *key)
{
	return json_integer_value(json_object_get(json_array_get(rows, index), key));
}

static void line_print(struct sheet sheet, const char *title, size_t line, const char *text)
{
	paragraph_print(sheet, phrase("%-13s", line ? "" : title), "%s", text);
}

static void section_print(struct sheet sheet, const char *title, json_t *rows)
{
	size_t count = json_array_size(rows);

	for (size_t i = 0; i < MIN(count, ROWS_SHOWN); i++)
		line_print(sheet, title, i, row_text(rows, i));
	if (count > ROWS_SHOWN)
		line_print(sheet, title, 1, phrase("and %zu more", count - ROWS_SHOWN));
	if (!count)
		line_print(sheet, title, 0, "none found");
}

static const char *say_signals(const GArray *numbers)
{
	uint64_t mask = 0;

	for (unsigned i = 0; i < numbers->len; i++)
		mask |= SIGNAL_BIT(g_array_index(numbers, int, i));
	return say_mask(mask);
}

static const char *say_threads(const GArray *numbers)
{
	const char *list = phrase("%d", g_array_index(numbers, int, 0));

	for (unsigned i = 1; i < MIN(numbers->len, THREADS_NAMED); i++)
		list = phrase("%s, %d", list, g_array_index(numbers, int, i));
	return numbers->len > THREADS_NAMED
		       ? phrase("%s and %u more", list, numbers->len - THREADS_NAMED)
		       : list;
}

/* One line for all the rows that have the same text, led by their `key` numbers. */
static void folded_print(struct sheet sheet, const char *title, json_t *rows, const char *key,
			 const char *(*say_numbers)(const GArray *))
{
	g_autoptr(GHashTable) alike =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
	g_autoptr(GPtrArray) texts = g_ptr_array_new();

	for (size_t i = 0; i < json_array_size(rows); i++) {
		GArray *numbers = g_hash_table_lookup(alike, row_text(rows, i));
		int number = row_number(rows, i, key);

		if (!numbers) {
			numbers = g_array_new(false, false, sizeof(int));
			g_hash_table_insert(alike, (void *)row_text(rows, i), numbers);
			g_ptr_array_add(texts, (void *)row_text(rows, i));
		}
		g_array_append_val(numbers, number);
	}
	for (unsigned i = 0; i < texts->len; i++)
		line_print(sheet, title, i,
			   phrase("%s: %s",
				  say_numbers(g_hash_table_lookup(alike, texts->pdata[i])),
				  (const char *)texts->pdata[i]));
	if (!texts->len)
		line_print(sheet, title, 0, "all at their defaults");
}

void check_print(const struct explanation *explanation, json_t *check, FILE *stream)
{
	struct sheet sheet = sheet_of(stream, explanation->options.width);
	pid_t pid = json_integer_value(json_object_get(json_object_get(check, "process"), "pid"));
	const struct process *process = model_process(explanation->model, pid);
	unsigned hazards = explanation->findings.kept[true];
	json_t *hidden = json_object_get(check, "hidden");

	paragraph_print(sheet, "", "%s: %s found%s.", say_who(process->identity),
			hazards ? phrase("%u hazard%s", hazards, hazards == 1 ? "" : "s")
				: "no hazards",
			json_array_size(hidden) ? " in what is visible" : "");
	fputc('\n', sheet.stream);
	folded_print(sheet, "Signals", json_object_get(check, "signals"), "signo", say_signals);
	folded_print(sheet, "Threads", json_object_get(check, "threads"), "tid", say_threads);
	section_print(sheet, "Timers", json_object_get(check, "timers"));
	section_print(sheet, "Descriptors", json_object_get(check, "descriptors"));
	section_print(sheet, "Limits", json_object_get(check, "limits"));
	if (process->seccomp.event)
		line_print(sheet, "Seccomp", 0, "in force");
	section_print(sheet, "Profilers", json_object_get(check, "profilers"));
	line_print(sheet, "Free", 0,
		   phrase("real-time signals: %s", say_mask(check_free_signals(process))));
	for (size_t i = 0; i < json_array_size(hidden); i++)
		line_print(sheet, "Hidden", i, json_string_value(json_array_get(hidden, i)));
	findings_print(explanation, sheet.stream);
}
