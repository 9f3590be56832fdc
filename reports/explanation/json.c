/* The explanation as JSON. docs/verdicts.md describes it. */
#include "reports/event_text.h"
#include "reports/explanation/inquiry.h"

const char *certainty_name(enum certainty certainty)
{
	static const char *const names[] = { "proven", "likely", "unknown" };

	return names[certainty];
}

static json_t *number_or_null(json_int_t number)
{
	return number ? json_integer(number) : json_null();
}

static json_t *strings_json(const GPtrArray *strings)
{
	json_t *array = json_array();

	for (unsigned i = 0; i < strings->len; i++)
		json_array_append_new(array, text_json(strings->pdata[i]));
	return array;
}

static json_t *culprit_json(const struct explanation *explanation, const struct culprit *culprit)
{
	json_t *object = identity_json(culprit->identity, !explanation->options.hide_arguments);

	if (culprit->identity) {
		json_object_set_new(object, "via",
				    text_json(culprit->via ? via_name(culprit->via) : NULL));
		json_object_set_new(object, "stack", stack_json(culprit->stack));
	}
	return object;
}

static json_t *chain_json(const GArray *chain)
{
	json_t *array = json_array();

	for (unsigned i = 0; i < chain->len; i++) {
		const struct link *link = &g_array_index(chain, struct link, i);
		const char *text =
			link->aside ? phrase("%s: %s", link->text, link->aside) : link->text;

		json_array_append_new(
			array,
			json_pack("{s:I, s:I, s:o, s:o, s:o}", "event", (json_int_t)link->event->id,
				  "time", (json_int_t)link->event->time, "text", text_json(text),
				  "step", text_json(link->text), "aside", text_json(link->aside)));
	}
	return array;
}

static void subject_fill(json_t *object, const struct verdict *verdict, int signo)
{
	const struct identity *subject = verdict->subject ?: &IDENTITY_UNKNOWN;

	json_object_update_new(object,
			       json_pack("{s:o, s:o, s:o, s:o, s:o, s:I, s:o, s:o}", "pid",
					 number_or_null(subject->pid), "comm",
					 text_json(subject->comm), "exe", text_json(subject->exe),
					 "inner_pid", number_or_null(subject->inner_pid), "cgroup",
					 text_json(subject->cgroup), "time",
					 (json_int_t)verdict->time, "signo", number_or_null(signo),
					 "signal", text_json(signo ? signal_name(signo) : NULL)));
}

static void account_fill(json_t *object, const struct explanation *explanation,
			 const struct verdict *verdict)
{
	json_object_update_new(
		object,
		json_pack(
			"{s:o, s:o, s:o, s:o, s:o}", "culprit",
			culprit_json(explanation, &verdict->culprit), "summary",
			text_json(verdict->summary), "chain", chain_json(verdict->chain), "advice",
			text_json(verdict->advice ? say_capital(verdict->advice) : NULL), "details",
			verdict->details ? json_deep_copy(verdict->details) : json_object()));
}

static json_t *files_json(const struct ending *ending)
{
	json_t *array = json_array();

	if (!ending->process || !ending->verdict->serious)
		return array;

	g_autoptr(GPtrArray) files = unfinished_files(ending->process);

	for (unsigned i = 0; i < files->len; i++) {
		const struct file_event *file = &((const struct event *)files->pdata[i])->file;

		json_array_append_new(array,
				      json_pack("{s:o, s:I}", "path", text_json(file->object),
						"size", (json_int_t)file->size));
	}
	return array;
}

static json_t *moments_json(const struct ending *ending)
{
	struct moments_summary summary = moments_summarise(ending->moments, ending->verdict->time);
	json_t *array = json_array();

	for (const struct moment *moment = summary.top; moment < summary.top + summary.shown;
	     moment++) {
		const struct frame *frame = moment->stack->frames[moment->level];

		json_array_append_new(array, json_pack("{s:o, s:o, s:i, s:o}", "function",
						       text_json(frame->function), "module",
						       text_json(frame->module->path), "samples",
						       moment->samples, "stack",
						       stack_json(moment->stack)));
	}
	return array;
}

static json_t *threads_json(const struct ending *ending)
{
	g_autoptr(GList) threads = ending->process ? threads_with_stacks(ending->process) : NULL;
	json_t *array = json_array();

	for (GList *at = threads; at; at = at->next) {
		const struct thread *thread = at->data;

		json_array_append_new(array, json_pack("{s:i, s:o}", "tid", thread->tid, "stack",
						       stack_json(thread->state.event->stack)));
	}
	return array;
}

json_t *ending_json(const struct explanation *explanation, const struct ending *ending)
{
	const struct verdict *verdict = ending->verdict;
	int64_t offset = explanation->coverage.wall_offset;
	json_t *object = json_object();

	subject_fill(object, verdict, ending->signo);
	json_object_update_new(
		object,
		json_pack("{s:o, s:o, s:b, s:s, s:s, s:o, s:o}", "exit_code",
			  ending->code < 0 ? json_null() : json_integer(ending->code), "wall_time",
			  number_or_null(offset ? verdict->time + offset : 0), "abnormal",
			  verdict->serious, "cause", verdict->id, "certainty",
			  certainty_name(verdict->certainty), "doubts",
			  strings_json(verdict->doubts), "headline", text_json(verdict->headline)));
	account_fill(object, explanation, verdict);
	json_object_set_new(object, "principal", json_boolean(ending->principal));
	json_object_set_new(object, "unfinished_files", files_json(ending));
	json_object_set_new(object, "last_moments", moments_json(ending));
	json_object_set_new(object, "threads", threads_json(ending));
	phrases_release();
	return object;
}

json_t *findings_json(const struct explanation *explanation)
{
	json_t *array = json_array();

	for (unsigned i = 0; i < explanation->findings.list->len; i++) {
		const struct verdict *finding = explanation->findings.list->pdata[i];
		json_t *object = json_pack("{s:s, s:s, s:I}", "kind", finding->id, "severity",
					   finding->serious ? "warning" : "note", "count",
					   (json_int_t)finding->count);

		subject_fill(object, finding, finding->signo);
		account_fill(object, explanation, finding);
		json_array_append_new(array, object);
	}
	phrases_release();
	return array;
}

static json_t *coverage_json(const struct coverage *coverage)
{
	json_t *blind_spots = json_array();

	for (unsigned i = 0; i < coverage->blind_spots->len; i++)
		json_array_append_new(blind_spots,
				      text_json(say_blind_spot(coverage->blind_spots->pdata[i])));
	return json_pack("{s:b, s:I, s:o, s:o, s:I, s:o}", "complete",
			 !coverage->damaged && (coverage->ended || !coverage->live), "lost_events",
			 (json_int_t)coverage->lost_events, "backends",
			 strings_json(coverage->backends), "depth",
			 text_json(coverage->live ? depth_name(coverage->depth) : NULL),
			 "start_time", (json_int_t)coverage->origin, "blind_spots", blind_spots);
}

json_t *explanation_json(const struct explanation *explanation)
{
	json_t *deaths = json_array();

	for (unsigned i = 0; i < explanation->endings->len; i++)
		json_array_append_new(deaths,
				      ending_json(explanation, explanation->endings->pdata[i]));

	json_t *object = json_pack("{s:o, s:o, s:o, s:I}", "recording",
				   coverage_json(&explanation->coverage), "deaths", deaths,
				   "findings", findings_json(explanation), "findings_omitted",
				   (json_int_t)explanation->findings.omitted);

	phrases_release();
	return object;
}
