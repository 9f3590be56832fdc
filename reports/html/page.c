/* One self-contained page: page.html with its style, script and data filled in. */
#include "reports/html/data.h"
#include "reports/html/parts.h"

#define FACT_LENGTH_MAX 600
#define PLAIN_LINES_MAX 60

static const char page_template[] = {
#embed "page.html" suffix(, 0)
};
static const char page_style[] = {
#embed "page.css" suffix(, 0)
};
static const char page_script[] = {
#embed "page.js" suffix(, 0)
};

struct page {
	struct roster roster;
	struct sieve *sieve;
};

static void *page_begin(const struct report *report)
{
	struct page *page = g_new(struct page, 1);

	roster_init(&page->roster);
	page->sieve = sieve_new();
	return page;
}

static void page_end(void *state)
{
	struct page *page = state;

	roster_clear(&page->roster);
	sieve_free(page->sieve);
	g_free(page);
}

static void page_add(const struct report *report, const struct event *event)
{
	struct page *page = report->state;

	roster_note(&page->roster, event);
	if (filter_accepts(&report->profile->filter, event, report->profile->origin.time))
		sieve_add(page->sieve, event);
}

static void fact_add(json_t *facts, const char *name, char *taken)
{
	if (taken && *taken)
		json_array_append_new(facts,
				      json_pack("[so]", name, data_text(taken, FACT_LENGTH_MAX)));
	g_free(taken);
}

static char *date_describe(int64_t wall_time)
{
	g_autoptr(GDateTime) date =
		wall_time ? g_date_time_new_from_unix_utc(wall_time / (int64_t)NS_PER_S) : NULL;

	return date ? g_date_time_format(date, "%F %T UTC") : NULL;
}

static json_t *facts_json(const struct report *report)
{
	const struct profile *profile = report->profile;
	const struct start_event *start = profile->start ? &profile->start->start : NULL;
	json_t *facts = json_array();

	if (!start)
		return facts;
	if (start->command && *start->command)
		fact_add(facts, "Command",
			 report->options.with_arguments
				 ? text_command(start->command)
				 : g_strconcat(*start->command, start->command[1] ? " …" : "",
					       NULL));
	fact_add(facts, "Recorded", date_describe(start->wall_time));
	fact_add(facts, "Length", text_duration(profile->last_time - profile->origin.time));
	fact_add(facts, "Host", g_strdup(start->host));
	fact_add(facts, "Kernel", g_strdup(start->kernel));
	if (start->backends)
		fact_add(facts, "Sources", g_strjoinv(", ", (char **)start->backends));
	return facts;
}

static json_t *overview_json(const struct report *report)
{
	const struct profile *profile = report->profile;
	const struct tally *tally = &profile->tally;
	g_autofree char *totals = tally_describe(tally);
	g_autofree char *gaps = tally_describe_gaps(tally);
	g_autofree char *filter = filter_describe(&profile->filter);

	return json_pack(
		"{so so so so sb sb sb sf sI sI}", "facts", facts_json(report), "totals",
		data_text(totals, FACT_LENGTH_MAX), "gaps", data_text(gaps, FACT_LENGTH_MAX),
		"filter", data_text(filter, FACT_LENGTH_MAX), "hasGaps", tally_has_gaps(tally),
		"sampled", tally->sampling.event || tally->samples, "withArguments",
		report->options.with_arguments, "sampleTime", tally_sample_time(tally) / NS_PER_US,
		"begin", (json_int_t)data_time(profile, profile_begin(profile)), "end",
		(json_int_t)data_time(profile, profile_end(profile)) + 1);
}

static void data_write(const struct report *report)
{
	struct page *page = report->state;
	g_autofree uint32_t *series = g_new(uint32_t, report->profile->buckets->len);
	g_autoptr(json_t) data = overview_json(report);
	json_t *notes = json_array();
	json_t *verdict = verdict_part(report, page->sieve, notes);
	const json_t *lead = json_array_get(json_object_get(verdict, "stories"), 0);
	uint64_t finale =
		json_integer_value(json_object_get(lead, "died") ?: json_object_get(data, "end"));
	struct lanes lanes;

	json_object_set_new(data, "notes", notes);
	json_object_set_new(data, "verdict", verdict);
	lanes_init(&lanes, &page->roster, report->profile, page->sieve, notes);
	json_object_set(data, "lanes", lanes.json);
	json_object_set_new(data, "events", events_part(report, page->sieve, &lanes, notes));
	json_object_set_new(data, "stacks",
			    stacks_part(report->profile, &lanes, finale, series, notes));
	lanes_clear(&lanes);

	g_autofree char *slices = slices_part(report->profile, series, notes);
	g_autofree char *text = data_dump(data);

	fprintf(report->stream, "[%s,%s]", text, slices);
}

static void lines_write(char **taken, FILE *stream)
{
	for (unsigned at = 0; taken[at] && at < PLAIN_LINES_MAX; at++) {
		g_autoptr(json_t) line = data_text(taken[at], FACT_LENGTH_MAX);
		g_autofree char *escaped = g_markup_escape_text(json_string_value(line), -1);

		fprintf(stream, "%s\n", escaped);
	}
	fputs(g_strv_length(taken) > PLAIN_LINES_MAX ? "…\n\n" : "\n", stream);
	g_strfreev(taken);
}

/* Lets the page's policy allow this text and nothing else. */
static void digest_write(const char *text, FILE *stream)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t digest[32];
	gsize size = sizeof(digest);

	g_checksum_update(checksum, (const guchar *)text, -1);
	g_checksum_get_digest(checksum, digest, &size);

	g_autofree char *encoded = g_base64_encode(digest, size);

	fprintf(stream, "sha256-%s", encoded);
}

static void field_write(const struct report *report, const char *field)
{
	if (g_str_equal(field, "style")) {
		fputs(page_style, report->stream);
	} else if (g_str_equal(field, "style-digest")) {
		digest_write(page_style, report->stream);
	} else if (g_str_equal(field, "script")) {
		fputs(page_script, report->stream);
	} else if (g_str_equal(field, "script-digest")) {
		digest_write(page_script, report->stream);
	} else if (g_str_equal(field, "data")) {
		data_write(report);
	} else if (g_str_equal(field, "plain")) {
		lines_write(report_verdict_lines(report), report->stream);
		lines_write(report_summary_lines(report), report->stream);
	}
}

static bool page_write(const struct report *report, GError **error)
{
	g_auto(GStrv) pieces = g_strsplit(page_template, "%%", -1);

	for (unsigned at = 0; pieces[at]; at++)
		if (at % 2)
			field_write(report, pieces[at]);
		else
			fputs(pieces[at], report->stream);
	return true;
}

const struct format html_format = {
	.name = "html",
	.extension = ".html",
	.timed = true,
	.for_files = true,
	.begin = page_begin,
	.add = page_add,
	.end = page_end,
	.write = page_write,
};
