/*
 * Chrome's trace JSON, as Perfetto reads it. Events are written as they come. Samples become
 * nested slices, one for each run of samples that share a function at a depth.
 */
#include "reports/digits.h"
#include "reports/event_text.h"
#include "reports/exports/report.h"
#include "reports/exports/roster.h"

#include <inttypes.h>

#define RECORD_HEAD_MAX 256

struct trace {
	FILE *stream;
	struct profile *profile;
	struct roster roster;
	uint64_t records;
	uint64_t flows;
	GPtrArray *names;  /* by function number: a slice's members, up to its count of samples */
	char *description; /* of the latest event, which storms repeat */
	char *quoted;
	GArray *open; /* struct slice, from the outermost */
};

struct slice {
	const struct cost *function;
	uint64_t start;
	uint64_t samples_before; /* in its thread */
};

/* The thread whose samples are being written. */
struct track {
	const struct actor *actor;
	uint64_t time; /* of its latest sample */
	uint64_t samples;
};

static void *trace_begin(const struct report *report)
{
	struct trace *trace = g_new0(struct trace, 1);

	trace->stream = report->stream;
	trace->profile = report->profile;
	trace->names = g_ptr_array_new_with_free_func(g_free);
	trace->open = g_array_new(false, false, sizeof(struct slice));
	roster_init(&trace->roster);
	return trace;
}

static void trace_end(void *state)
{
	struct trace *trace = state;

	roster_clear(&trace->roster);
	g_ptr_array_unref(trace->names);
	g_array_unref(trace->open);
	g_free(trace->description);
	free(trace->quoted);
	g_free(trace);
}

static char *quote(const char *raw)
{
	g_autoptr(json_t) string = text_json(raw);

	return json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
}

static char *microseconds_write(char *text, uint64_t ns)
{
	return digits_write(stpcpy(digits_write(text, ns / NS_PER_US, 10, 1), "."), ns % NS_PER_US,
			    10, 3);
}

/* Leaves the record open for more members. Only the phase X has a duration. */
static void record_open(struct trace *trace, char phase, const struct actor *actor, uint64_t time,
			uint64_t duration)
{
	uint64_t origin = trace->profile->origin.time;
	char head[RECORD_HEAD_MAX];
	char *at = trace->records++ ? stpcpy(head, ",") : stpcpy(head, "{\"traceEvents\":[");

	at = stpcpy(at, "\n{\"ph\":\"");
	*at++ = phase;
	at = digits_write(stpcpy(at, "\",\"pid\":"), actor ? (uint32_t)actor->pid : 0, 10, 1);
	at = digits_write(stpcpy(at, ",\"tid\":"), actor ? (uint32_t)actor->tid : 0, 10, 1);
	at = microseconds_write(stpcpy(at, ",\"ts\":"), time > origin ? time - origin : 0);
	if (phase == 'X')
		at = microseconds_write(stpcpy(at, ",\"dur\":"), duration);
	*at++ = ',';
	fwrite_unlocked(head, 1, at - head, trace->stream);
}

/* An arrow needs a slice at each end. */
static void flow_end_write(struct trace *trace, const struct actor *actor,
			   const struct event *event, bool sending)
{
	record_open(trace, 'X', actor, event->time, 0);
	fprintf(trace->stream,
		"\"cat\":\"%s\",\"name\":\"%s%s\",\"bind_id\":\"0x%" PRIx64 "\",\"flow_%s\":true",
		sending ? "send" : "signal", sending ? "send " : "",
		signal_name(event->signal.signo), trace->flows, sending ? "out" : "in");
}

static const char *event_title(const struct event *event)
{
	return event->type == EVENT_SIGNAL ? signal_name(event->signal.signo)
					   : event_type_name(event->type);
}

static const char *description_quote(struct trace *trace, char *taken)
{
	if (g_strcmp0(taken, trace->description) != 0) {
		free(trace->quoted);
		trace->quoted = quote(taken);
	}
	g_free(trace->description);
	trace->description = taken;
	return trace->quoted;
}

static void trace_add(const struct report *report, const struct event *event)
{
	struct trace *trace = report->state;

	roster_note(&trace->roster, event);
	if (!filter_accepts(&trace->profile->filter, event, trace->profile->origin.time))
		return;

	const struct actor *subject = roster_subject(&trace->roster, event);
	const struct actor *sender = roster_sender(&trace->roster, event);
	const char *text =
		description_quote(trace, event_describe(event, report->options.with_arguments));

	if (sender && subject) {
		trace->flows++;
		flow_end_write(trace, sender, event, true);
		fputc('}', trace->stream);
		flow_end_write(trace, subject, event, false);
	} else {
		record_open(trace, 'i', subject ?: sender, event->time, 0);
		fprintf(trace->stream, "\"s\":\"%c\",\"cat\":\"%s\",\"name\":\"%s\"",
			subject || sender ? 't' : 'g', event_type_name(event->type),
			event_title(event));
	}
	fprintf(trace->stream, ",\"args\":{\"event\":%" PRIu64 ",\"text\":%s}}", event->id, text);
}

/* Outer slices go first: that is how readers nest slices with the same start and length. */
static void slices_close(struct trace *trace, const struct track *track, unsigned kept)
{
	for (unsigned depth = kept; depth < trace->open->len; depth++) {
		const struct slice *slice = &g_array_index(trace->open, struct slice, depth);
		char tail[DIGITS_MAX + sizeof("}}")];
		char *end = stpcpy(
			digits_write(tail, track->samples - slice->samples_before, 10, 1), "}}");

		record_open(trace, 'X', track->actor, slice->start, track->time - slice->start);
		fputs_unlocked(trace->names->pdata[slice->function->number], trace->stream);
		fwrite_unlocked(tail, 1, end - tail, trace->stream);
	}
	g_array_set_size(trace->open, kept);
}

/* A sample stands for the `interval` before it; after a longer silence the thread was not running.
 */
static void sample_add(struct trace *trace, struct track *track, const struct timed_sample *sample,
		       uint64_t interval)
{
	struct tally *tally = &trace->profile->tally;
	const struct stack *stack = profile_bucket(trace->profile, sample->bucket)->stack;
	uint64_t time = MAX(sample->time, trace->profile->origin.time);
	bool continues = trace->open->len && time - track->time <= interval + interval / 2;
	uint64_t start =
		continues ? track->time : time - MIN(interval, time - trace->profile->origin.time);
	unsigned shared = 0;

	while (continues && shared < MIN(trace->open->len, stack->depth) &&
	       g_array_index(trace->open, struct slice, shared).function ==
		       tally_function(tally, stack->frames[stack->depth - 1 - shared]))
		shared++;
	slices_close(trace, track, shared);
	g_array_set_size(trace->open, stack->depth);
	for (uint32_t depth = shared; depth < stack->depth; depth++)
		g_array_index(trace->open, struct slice, depth) =
			(struct slice){ tally_function(tally,
						       stack->frames[stack->depth - 1 - depth]),
					start, track->samples };
	track->time = time;
	track->samples++;
}

static int sample_compare(gconstpointer left, gconstpointer right)
{
	const struct timed_sample *a = left, *b = right;

	return (a->tid > b->tid) - (a->tid < b->tid) ?: (a->time > b->time) - (a->time < b->time);
}

static void samples_write(struct trace *trace)
{
	const struct tally *tally = &trace->profile->tally;
	GArray *samples = trace->profile->samples;
	uint64_t interval = MIN(tally_sample_time(tally), NS_PER_S) ?: NS_PER_MS;
	struct track track = { 0 };

	for (unsigned at = 0; at < tally->functions.all->len; at++) {
		g_autofree char *name =
			quote(((struct cost *)tally->functions.all->pdata[at])->name);

		g_ptr_array_add(trace->names, g_strconcat("\"cat\":\"cpu\",\"name\":", name,
							  ",\"args\":{\"samples\":", NULL));
	}
	g_array_sort(samples, sample_compare);
	for (unsigned at = 0; at < samples->len; at++) {
		const struct timed_sample *sample =
			&g_array_index(samples, struct timed_sample, at);
		const struct actor *actor = roster_sampled(
			&trace->roster, profile_bucket(trace->profile, sample->bucket)->thread,
			sample->time);

		if (actor != track.actor) {
			slices_close(trace, &track, 0);
			track = (struct track){ actor };
		}
		sample_add(trace, &track, sample, interval);
	}
	slices_close(trace, &track, 0);
}

static void name_write(struct trace *trace, const struct actor *actor, const char *kind)
{
	g_autofree char *name = quote(actor_name(actor));

	record_open(trace, 'M', actor, 0, 0);
	fprintf(trace->stream, "\"name\":\"%s_name\",\"args\":{\"name\":%s}}", kind, name);
}

static bool trace_write(const struct report *report, GError **error)
{
	struct trace *trace = report->state;
	g_auto(GStrv) verdict = report_verdict_lines(report);
	g_auto(GStrv) summary = report_summary_lines(report);
	g_autoptr(json_t) notes =
		json_pack("{so so sI}", "verdict", text_list_json((const char *const *)verdict),
			  "summary", text_list_json((const char *const *)summary), "samples",
			  (json_int_t)report->profile->tally.samples);

	samples_write(trace);
	for (unsigned at = 0; at < trace->roster.actors->len; at++) {
		const struct actor *actor = trace->roster.actors->pdata[at];

		if (actor == actor->process)
			name_write(trace, actor, "process");
		name_write(trace, actor, "thread");
	}
	/* Perfetto shows no metadata beside the timeline, so the verdict is an event too. */
	record_open(trace, 'i', NULL, profile_end(report->profile), 0);
	fputs("\"s\":\"g\",\"cat\":\"verdict\",\"name\":\"verdict\",\"args\":", trace->stream);
	json_dumpf(notes, trace->stream, JSON_ENSURE_ASCII);
	fputs("}\n]}\n", trace->stream);
	return true;
}

const struct format trace_format = {
	.name = "trace",
	.extension = ".trace.json",
	.timed = true,
	.begin = trace_begin,
	.add = trace_add,
	.end = trace_end,
	.write = trace_write,
};
