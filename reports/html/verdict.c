/* The page's verdict: the explanation's deaths and findings as stories, the gravest first. */
#include "reports/html/data.h"
#include "reports/html/parts.h"

#define TEXT_LENGTH_MAX 1000
#define STORIES_MAX 40
#define STEPS_MAX 24
#define ITEMS_MAX 8

enum rank {
	RANK_OWN_DEATH,
	RANK_OTHER_DEATH,
	RANK_OWN_EXIT,
	RANK_WARNING,
	RANK_NOTE,
	RANK_UNTOLD
};

struct telling {
	json_t *stories;
	GHashTable *by_likeness;
	size_t bytes;
	uint64_t omitted;
	GHashTable *cited; /* the ids of the events in the stories' steps */
	struct sieve *sieve;
	const struct profile *profile;
	const struct explanation *explanation;
};

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static json_int_t number_at(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static json_t *member_json(const json_t *object, const char *key)
{
	return data_text(text_at(object, key), TEXT_LENGTH_MAX);
}

static void remark_add(json_t *remarks, const char *label, const char *text)
{
	if (text && *text)
		json_array_append_new(remarks,
				      json_pack("[so]", label, data_text(text, TEXT_LENGTH_MAX)));
}

static void identity_append(GString *text, const json_t *identity)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new();
	const json_t *cmdline = json_object_get(identity, "cmdline");

	for (size_t at = 0; at < json_array_size(cmdline); at++)
		g_ptr_array_add(words, (void *)json_string_value(json_array_get(cmdline, at)));
	g_ptr_array_add(words, NULL);

	g_autofree char *command = text_command((const char *const *)words->pdata);
	const char *name = *command ? command : text_at(identity, "exe") ?: text_at(identity, "comm");

	if (name)
		g_string_append_printf(text, "%s (pid %lld)", name, number_at(identity, "pid"));
	else
		g_string_append_printf(text, "pid %lld", number_at(identity, "pid"));
}

static void culprit_append(GString *text, const json_t *culprit)
{
	identity_append(text, culprit);
	if (json_is_integer(json_object_get(culprit, "uid")))
		g_string_append_printf(text, ", uid %lld", number_at(culprit, "uid"));
	if (json_is_integer(json_object_get(culprit, "login_uid")))
		g_string_append_printf(text, ", login uid %lld", number_at(culprit, "login_uid"));
	if (g_strcmp0(text_at(culprit, "cgroup") ?: "/", "/") != 0)
		g_string_append_printf(text, ", in cgroup %s", text_at(culprit, "cgroup"));
}

static void frame_append(GString *text, const json_t *frame)
{
	g_autofree char *module = g_path_get_basename(text_at(frame, "module") ?: "?");

	if (text_at(frame, "function"))
		g_string_append(text, text_at(frame, "function"));
	else
		g_string_append_printf(text, "%s+%s", module, text_at(frame, "offset") ?: "?");
}

static void moment_append(GString *text, const json_t *moment)
{
	g_autofree char *module = g_path_get_basename(text_at(moment, "module") ?: "?");
	const char *function = text_at(moment, "function");

	g_string_append_printf(text, "%s%s (%lld)", function ? "" : "unnamed code in ",
			       function ?: module, number_at(moment, "samples"));
}

static void file_append(GString *text, const json_t *file)
{
	g_string_append_printf(text, "%s (open for writing, %lld bytes)",
			       text_at(file, "path") ?: "?", number_at(file, "size"));
}

static void doubt_append(GString *text, const json_t *doubt)
{
	g_string_append(text, json_string_value(doubt) ?: "?");
}

static void list_remark_add(json_t *remarks, const char *label, const json_t *list,
			    const char *separator, void (*append)(GString *, const json_t *))
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t at = 0; at < MIN(json_array_size(list), ITEMS_MAX); at++) {
		g_string_append(text, at ? separator : "");
		append(text, json_array_get(list, at));
	}
	if (json_array_size(list) > ITEMS_MAX)
		g_string_append_printf(text, "%s…", separator);
	remark_add(remarks, label, text->str);
}

static json_t *remarks_json(const json_t *verdict)
{
	const json_t *culprit = json_object_get(verdict, "culprit");
	json_t *remarks = json_array();

	if (json_is_object(culprit) && number_at(culprit, "pid") != number_at(verdict, "pid")) {
		g_autoptr(GString) text = g_string_new(NULL);

		culprit_append(text, culprit);
		remark_add(remarks, "Culprit", text->str);
		list_remark_add(remarks, "Started by", json_object_get(culprit, "ancestors"), " ← ",
				identity_append);
	}
	/* Where it crashed. Other stacks are in the steps. */
	if (!g_strcmp0(text_at(culprit, "via"), via_name(VIA_FAULT)) ||
	    !g_strcmp0(text_at(verdict, "cause"), "self-signal"))
		list_remark_add(remarks, "Stack", json_object_get(culprit, "stack"), " ← ",
				frame_append);
	list_remark_add(remarks, "Last samples", json_object_get(verdict, "last_moments"), ", ",
			moment_append);
	list_remark_add(remarks, "May be incomplete", json_object_get(verdict, "unfinished_files"),
			", ", file_append);
	list_remark_add(remarks, "Not proven", json_object_get(verdict, "doubts"), "; ",
			doubt_append);
	remark_add(remarks, "Fix", text_at(verdict, "advice"));
	return remarks;
}

/* Of a long chain, the end matters most. */
static json_t *steps_json(struct telling *telling, const json_t *chain)
{
	size_t count = json_array_size(chain);
	json_t *steps = json_array();

	for (size_t at = count - MIN(count, STEPS_MAX); at < count; at++) {
		const json_t *link = json_array_get(chain, at);
		json_int_t id = number_at(link, "event");

		g_hash_table_add(telling->cited, GSIZE_TO_POINTER(id));
		json_array_append_new(steps, json_pack("{sI so so}", "event", id, "text",
						       member_json(link, "step"), "aside",
						       member_json(link, "aside")));
	}
	return steps;
}

static enum rank verdict_rank(const json_t *verdict)
{
	bool principal = json_is_true(json_object_get(verdict, "principal"));

	if (!g_strcmp0(text_at(verdict, "kind"), "unfinished-file"))
		return RANK_UNTOLD; /* its death's story lists the files */
	if (text_at(verdict, "kind"))
		return g_strcmp0(text_at(verdict, "severity"), "warning") ? RANK_NOTE
									  : RANK_WARNING;
	if (json_is_true(json_object_get(verdict, "abnormal")) &&
	    g_strcmp0(text_at(verdict, "cause"), "exit") != 0)
		return principal ? RANK_OWN_DEATH : RANK_OTHER_DEATH;
	return principal ? RANK_OWN_EXIT : RANK_UNTOLD;
}

static json_t *finding_json(struct telling *telling, const json_t *finding)
{
	const char *comm = text_at(finding, "comm"), *summary = text_at(finding, "summary") ?: "";
	g_autofree char *headline = comm ? g_strdup_printf("%s (pid %lld): %s", comm,
							   number_at(finding, "pid"), summary)
					 : NULL;

	return json_pack("{so so so so so so}", "tone", member_json(finding, "severity"), "name",
			 member_json(finding, "kind"), "grade", member_json(finding, "severity"),
			 "headline", data_text(headline ?: summary, TEXT_LENGTH_MAX), "steps",
			 steps_json(telling, json_object_get(finding, "chain")), "remarks",
			 remarks_json(finding));
}

static json_t *death_json(struct telling *telling, const json_t *death)
{
	bool abnormal = json_is_true(json_object_get(death, "abnormal"));

	if (!abnormal && !number_at(death, "signo") &&
	    !g_strcmp0(text_at(death, "certainty"), "proven"))
		return json_pack("{ss so s[] s[]}", "tone", "calm", "headline",
				 member_json(death, "headline"), "steps", "remarks");
	return json_pack("{ss so so so so so so sI}", "tone", abnormal ? "death" : "note", "name",
			 member_json(death, "cause"), "grade", member_json(death, "certainty"),
			 "headline", member_json(death, "headline"), "detail",
			 member_json(death, "summary"), "steps",
			 steps_json(telling, json_object_get(death, "chain")), "remarks",
			 remarks_json(death), "died",
			 (json_int_t)data_time(telling->profile, number_at(death, "time")));
}

/* `verdict` is entry `index` of the deaths or the findings. */
static void verdict_tell(struct telling *telling, const json_t *verdict, size_t index,
			 enum rank rank)
{
	g_autofree char *likeness =
		rank < RANK_WARNING ? explanation_death_likeness(telling->explanation, index)
				    : explanation_finding_likeness(telling->explanation, index);
	json_t *story = g_hash_table_lookup(telling->by_likeness, likeness);

	if (story) {
		json_object_set_new(story, "alike", json_integer(number_at(story, "alike") + 1));
	} else if (json_array_size(telling->stories) < STORIES_MAX &&
		   telling->bytes < BUDGET_VERDICT) {
		story = rank < RANK_WARNING ? death_json(telling, verdict)
					    : finding_json(telling, verdict);
		telling->bytes += data_size(story);
		g_hash_table_insert(telling->by_likeness, g_steal_pointer(&likeness), story);
		json_array_append_new(telling->stories, story);
	} else {
		telling->omitted++;
	}
}

static void citation_pin(void *context, const struct event *event)
{
	struct telling *telling = context;

	if (g_hash_table_contains(telling->cited, GSIZE_TO_POINTER(event->id)))
		sieve_pin(telling->sieve, event);
}

/* With no death to tell, the page opens as the text does. */
static void calm_tell(const struct report *report, json_t *stories)
{
	g_auto(GStrv) lines = report_verdict_lines(report);
	g_autoptr(GString) opening = g_string_new(NULL);

	for (char **line = lines; *line && **line; line++)
		g_string_append_printf(opening, "%s%s", opening->len ? " " : "", *line);
	json_array_append_new(stories, json_pack("{ss so s[] s[]}", "tone", "note", "headline",
						 data_text(opening->str, TEXT_LENGTH_MAX), "steps",
						 "remarks"));
}

json_t *verdict_part(const struct report *report, struct sieve *sieve, json_t *notes)
{
	g_autoptr(json_t) whole = explanation_json(report->explanation);
	g_autoptr(GHashTable) by_likeness =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) cited = g_hash_table_new(NULL, NULL);
	struct telling telling = {
		json_array(),
		by_likeness,
		.omitted = number_at(whole, "findings_omitted"),
		.cited = cited,
		.sieve = sieve,
		.profile = report->profile,
		.explanation = report->explanation,
	};
	const json_t *spots = json_object_get(json_object_get(whole, "recording"), "blind_spots");
	json_t *blind_spots = json_array();

	for (enum rank rank = 0; rank < RANK_UNTOLD; rank++) {
		const json_t *verdicts =
			json_object_get(whole, rank < RANK_WARNING ? "deaths" : "findings");

		if (rank == RANK_WARNING && !json_array_size(telling.stories))
			calm_tell(report, telling.stories);
		for (size_t at = 0; at < json_array_size(verdicts); at++)
			if (verdict_rank(json_array_get(verdicts, at)) == rank)
				verdict_tell(&telling, json_array_get(verdicts, at), at, rank);
	}
	explanation_cited(report->explanation, (struct event_sink){ citation_pin, &telling });
	if (telling.omitted)
		data_note(notes,
			  "%s more deaths and findings are left out; see sigwatch explain --json.",
			  figure_count(telling.omitted).text);
	for (size_t at = 0; at < MIN(json_array_size(spots), STORIES_MAX); at++)
		json_array_append_new(
			blind_spots,
			data_text(json_string_value(json_array_get(spots, at)), TEXT_LENGTH_MAX));
	return json_pack("{so so}", "stories", telling.stories, "blindSpots", blind_spots);
}
