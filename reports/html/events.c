/* The page's events. */
#include "reports/event_text.h"
#include "reports/html/data.h"
#include "reports/html/parts.h"

#define TEXT_LENGTH_MAX 300
#define FRAMES_MAX 16

struct listing {
	const struct report *report;
	const struct lanes *lanes;
	json_t *texts;
	json_t *indexes; /* into `texts`, by text */
};

static json_t *text_index(struct listing *listing, const char *raw)
{
	g_autoptr(json_t) text = data_text(raw, TEXT_LENGTH_MAX);
	json_t *index = json_object_get(listing->indexes, json_string_value(text));

	if (!index) {
		index = json_integer(json_array_size(listing->texts));
		json_object_set_new(listing->indexes, json_string_value(text), index);
		json_array_append(listing->texts, text);
	}
	return json_incref(index);
}

static json_t *frames_json(struct listing *listing, const struct stack *stack)
{
	json_t *frames = json_array();

	for (uint32_t level = 0; level < MIN(stack->depth, FRAMES_MAX); level++) {
		g_autofree char *frame = frame_describe(stack->frames[level]);

		json_array_append_new(frames, text_index(listing, frame));
	}
	if (stack->depth > FRAMES_MAX || stack->end != STACK_COMPLETE)
		json_array_append_new(frames, text_index(listing, "…"));
	return frames;
}

static int shown_signo(const struct event *event)
{
	return event->type == EVENT_SIGNAL ? event->signal.signo
	       : event->type == EVENT_EXIT ? event->exit.signo
					   : 0;
}

static json_t *entry_json(struct listing *listing, const struct event *event)
{
	const struct lanes *lanes = listing->lanes;
	const struct actor *sender = roster_sender(lanes->roster, event);
	g_autofree char *text = event_describe(event, listing->report->options.with_arguments);
	json_t *entry = json_pack("{sI sI ss si so}", "id", (json_int_t)event->id, "time",
				  (json_int_t)data_time(listing->report->profile, event->time),
				  "type", event_type_name(event->type), "lane",
				  lanes_of_actor(lanes, roster_subject(lanes->roster, event)),
				  "text", text_index(listing, text));

	if (sender)
		json_object_set_new(entry, "from", json_integer(lanes_of_actor(lanes, sender)));
	if (shown_signo(event))
		json_object_set_new(entry, "signal", json_string(signal_name(shown_signo(event))));
	if (event->snapshot)
		json_object_set_new(entry, "snapshot", json_true());
	if (event->stack && event->stack->depth)
		json_object_set_new(entry, "stack", frames_json(listing, event->stack));
	return entry;
}

static json_t *listing_json(const struct report *report, const struct sieve *sieve,
			    const struct lanes *lanes)
{
	g_autoptr(GPtrArray) events = sieve_events(sieve);
	g_autoptr(json_t) indexes = json_object();
	struct listing listing = { report, lanes, json_array(), indexes };
	json_t *entries = json_array();

	for (unsigned at = 0; at < events->len; at++)
		json_array_append_new(entries, entry_json(&listing, events->pdata[at]));
	return json_pack("{sI so so}", "seen", (json_int_t)sieve_seen(sieve), "texts",
			 listing.texts, "entries", entries);
}

json_t *events_part(const struct report *report, struct sieve *sieve, const struct lanes *lanes,
		    json_t *notes)
{
	json_t *part = listing_json(report, sieve, lanes);

	while (data_size(part) > BUDGET_EVENTS && sieve_tighten(sieve)) {
		json_decref(part);
		part = listing_json(report, sieve, lanes);
	}
	sieve_describe(sieve, notes);
	return part;
}
