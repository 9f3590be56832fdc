/* Building a verdict. */
#include "reports/explanation/verdict.h"

/* Nearly all text is plain ASCII already, and a large log has much of it. */
static char *printable_take(char *raw)
{
	for (const char *at = raw; *at; at++)
		if (!g_ascii_isprint(*at))
			return text_printable(phrase_take(raw));
	return raw;
}

#define FORMATTED(format)                                        \
	({                                                       \
		va_list arguments;                               \
		va_start(arguments, format);                     \
		char *raw = g_strdup_vprintf(format, arguments); \
		va_end(arguments);                               \
		printable_take(raw);                             \
	})

static void link_clear(void *data)
{
	struct link *link = data;

	event_unref(link->event);
	g_free(link->text);
	g_free(link->aside);
}

struct verdict *verdict_new(const char *id, const struct identity *subject, int signo,
			    uint64_t time)
{
	struct verdict *verdict = g_new0(struct verdict, 1);

	verdict->id = id;
	verdict->subject = identity_ref(subject);
	verdict->signo = signo;
	verdict->time = time;
	verdict->count = 1;
	verdict->chain = g_array_new(false, false, sizeof(struct link));
	g_array_set_clear_func(verdict->chain, link_clear);
	verdict->doubts = g_ptr_array_new_with_free_func(g_free);
	return verdict;
}

void verdict_free(struct verdict *verdict)
{
	if (!verdict)
		return;
	verdict_blame(verdict, NULL, NULL);
	identity_unref(verdict->subject);
	g_free(verdict->headline);
	g_free(verdict->summary);
	g_free(verdict->advice);
	g_array_unref(verdict->chain);
	g_ptr_array_unref(verdict->doubts);
	json_decref(verdict->details);
	g_free(verdict);
}

void verdict_headline(struct verdict *verdict, const char *format, ...)
{
	char *headline = FORMATTED(format);

	g_free(verdict->headline);
	verdict->headline = headline;
}

void verdict_say(struct verdict *verdict, const char *format, ...)
{
	g_autofree char *sentence = FORMATTED(format);
	g_autofree char *before = verdict->summary;

	verdict->summary =
		before ? g_strjoin(" ", before, sentence, NULL) : g_steal_pointer(&sentence);
}

void verdict_advise(struct verdict *verdict, const char *format, ...)
{
	char *advice = FORMATTED(format);

	g_free(verdict->advice);
	verdict->advice = advice;
}

void verdict_doubt(struct verdict *verdict, const char *format, ...)
{
	g_autofree char *doubt = FORMATTED(format);

	verdict->certainty = MAX(verdict->certainty, CERTAINTY_LIKELY);
	if (!g_ptr_array_find_with_equal_func(verdict->doubts, doubt, g_str_equal, NULL))
		g_ptr_array_add(verdict->doubts, g_steal_pointer(&doubt));
}

void verdict_detail(struct verdict *verdict, const char *key, json_t *value)
{
	if (!verdict->details)
		verdict->details = json_object();
	json_object_set_new(verdict->details, key, value);
}

void verdict_blame(struct verdict *verdict, const struct identity *identity,
		   const struct event *event)
{
	struct culprit old = verdict->culprit;

	verdict->culprit = (struct culprit){ identity_ref(identity) };
	if (identity && event) {
		verdict->culprit.via = event->via;
		verdict->culprit.stack = stack_ref(event->stack);
	}
	identity_unref(old.identity);
	stack_unref(old.stack);
}

void verdict_blame_step(struct verdict *verdict, const struct step *step)
{
	const struct event *event = step->event;

	/* Only a process itself can arm its timers; all else is inherited or set from outside. */
	if (event && (!event->snapshot || event->type == EVENT_TIMER))
		verdict_blame(verdict, step->actor, event);
	else
		verdict_blame(verdict, NULL, NULL);
}

void verdict_cite(struct verdict *verdict, const struct event *event, const char *aside,
		  const char *format, ...)
{
	unsigned place = 0;

	if (!event)
		return;
	for (unsigned i = 0; i < verdict->chain->len; i++) {
		const struct event *cited = g_array_index(verdict->chain, struct link, i).event;

		if (cited->id == event->id && cited->type == event->type &&
		    cited->time == event->time)
			return;
		if (!event_precedes(event, cited))
			place = i + 1;
	}

	struct link link = { event_copy(event), FORMATTED(format),
			     aside ? printable_take(g_strdup(aside)) : NULL };

	g_array_insert_val(verdict->chain, place, link);
}
