/* The report for scripts. */
#include "reports/exports/report.h"

static json_t *functions_json(const struct tally *tally)
{
	g_autoptr(GPtrArray) ranked = costs_rank(&tally->functions, false);
	json_t *array = json_array();

	for (unsigned at = 0; at < ranked->len; at++) {
		const struct cost *function = ranked->pdata[at];

		json_array_append_new(array,
				      json_pack("{so so sI sI}", "name", text_json(function->name),
						"module", text_json(function->place), "self",
						(json_int_t)function->self, "total",
						(json_int_t)function->total));
	}
	return array;
}

static json_t *threads_json(const struct profile *profile)
{
	json_t *array = json_array();

	for (unsigned at = 0; at < profile->threads->len; at++) {
		const struct sampled_thread *thread = profile->threads->pdata[at];

		json_array_append_new(array, json_pack("{si si so so sI}", "pid", thread->pid,
						       "tid", thread->tid, "process",
						       text_json(thread->process_name), "name",
						       text_json(thread->thread_name), "samples",
						       (json_int_t)thread->count));
	}
	return array;
}

static bool json_write(const struct report *report, GError **error)
{
	const struct profile *profile = report->profile;
	g_autoptr(json_t) object = tally_json(&profile->tally);

	json_object_update_new(object, json_pack("{sI sI so so so}", "filtered_samples",
						 (json_int_t)profile->filtered, "duration",
						 (json_int_t)profile_duration(profile), "verdict",
						 explanation_json(report->explanation), "threads",
						 threads_json(profile), "functions",
						 functions_json(&profile->tally)));
	json_dumpf(object, report->stream, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	fputc('\n', report->stream);
	return true;
}

const struct format json_format = { "json", ".json", .write = json_write };
