/* Thins events kind by kind, by doubling the stride of whichever kind holds the most. */
#include "reports/html/sieve.h"

#include "reports/html/data.h"

#define KEPT_MAX 8000
#define TAIL_MAX 100
#define KINDS_MAX 1000
#define KINDS_NAMED 3

struct likeness {
	enum event_type type;
	enum via via;
	int signo;
	pid_t pid;
	pid_t sender;
};

struct kind {
	struct likeness likeness;
	uint64_t seen;
	uint64_t stride; /* a power of two */
	GPtrArray *kept;
};

struct sieve {
	GHashTable *by_likeness;
	GPtrArray *kinds;
	unsigned kept;
	unsigned kept_max;
	uint64_t seen;
	const struct event *tail[TAIL_MAX]; /* a ring */
	GHashTable *pinned;                 /* by id */
};

static guint likeness_hash(gconstpointer key)
{
	const struct likeness *likeness = key;

	return (((likeness->pid * 31U + likeness->sender) * 67 + likeness->signo) * 61 +
		likeness->via) *
		       29 +
	       likeness->type;
}

static gboolean likeness_equal(gconstpointer left, gconstpointer right)
{
	return !memcmp(left, right, sizeof(struct likeness));
}

static void kind_free(gpointer kind)
{
	g_ptr_array_unref(((struct kind *)kind)->kept);
	g_free(kind);
}

struct sieve *sieve_new(void)
{
	struct sieve *sieve = g_new0(struct sieve, 1);

	sieve->by_likeness = g_hash_table_new(likeness_hash, likeness_equal);
	sieve->kinds = g_ptr_array_new_with_free_func(kind_free);
	sieve->kept_max = KEPT_MAX;
	sieve->pinned = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL,
					      (GDestroyNotify)event_unref);
	return sieve;
}

void sieve_free(struct sieve *sieve)
{
	for (unsigned at = 0; at < TAIL_MAX; at++)
		event_unref(sieve->tail[at]);
	g_hash_table_unref(sieve->pinned);
	g_hash_table_unref(sieve->by_likeness);
	g_ptr_array_unref(sieve->kinds);
	g_free(sieve);
}

static struct kind *kind_find(struct sieve *sieve, const struct event *event)
{
	struct likeness likeness = { event->type, event->via, .pid = event->pid };

	if (event->type == EVENT_SIGNAL) {
		likeness.signo = event->signal.signo;
		likeness.sender = event->signal.sender ? event->signal.sender->pid : 0;
	} else if (event->type == EVENT_DELIVERY) {
		likeness.signo = event->delivery.signo;
	}

	struct kind *kind = g_hash_table_lookup(sieve->by_likeness, &likeness);

	if (!kind && sieve->kinds->len >= KINDS_MAX) {
		likeness = (struct likeness){ event->type };
		kind = g_hash_table_lookup(sieve->by_likeness, &likeness);
	}
	if (!kind) {
		kind = g_new(struct kind, 1);
		*kind = (struct kind){ likeness, .stride = 1,
				       .kept = g_ptr_array_new_with_free_func(
					       (GDestroyNotify)event_unref) };
		g_hash_table_insert(sieve->by_likeness, &kind->likeness, kind);
		g_ptr_array_add(sieve->kinds, kind);
	}
	return kind;
}

static void fullest_halve(struct sieve *sieve)
{
	struct kind *fullest = sieve->kinds->pdata[0];

	for (unsigned at = 1; at < sieve->kinds->len; at++) {
		struct kind *kind = sieve->kinds->pdata[at];

		if (kind->kept->len > fullest->kept->len)
			fullest = kind;
	}

	GPtrArray *kept = fullest->kept;
	unsigned left = kept->len > 1 ? (kept->len + 1) / 2 : 0;

	/* Every other one moves to the front, in order. */
	for (unsigned at = 1; at < left; at++) {
		gpointer dropped = kept->pdata[at];

		kept->pdata[at] = kept->pdata[2 * at];
		kept->pdata[2 * at] = dropped;
	}
	sieve->kept -= kept->len - left;
	g_ptr_array_set_size(kept, left);
	fullest->stride *= 2;
}

void sieve_add(struct sieve *sieve, const struct event *event)
{
	const struct event **slot = &sieve->tail[sieve->seen++ % TAIL_MAX];
	struct kind *kind = kind_find(sieve, event);

	event_unref(*slot);
	*slot = event_copy(event);
	if (kind->seen++ & (kind->stride - 1))
		return;
	g_ptr_array_add(kind->kept, (void *)event_ref(*slot));
	if (++sieve->kept > sieve->kept_max)
		fullest_halve(sieve);
}

void sieve_pin(struct sieve *sieve, const struct event *event)
{
	if (sieve_is_pinned(sieve, event->id))
		return;

	const struct event *copy = event_copy(event);

	g_hash_table_insert(sieve->pinned, (void *)&copy->id, (void *)copy);
}

bool sieve_is_pinned(const struct sieve *sieve, uint64_t id)
{
	return g_hash_table_contains(sieve->pinned, &id);
}

bool sieve_tighten(struct sieve *sieve)
{
	if (!sieve->kept)
		return false;
	sieve->kept_max = sieve->kept / 2;
	while (sieve->kept > sieve->kept_max)
		fullest_halve(sieve);
	return true;
}

static int event_compare(gconstpointer left, gconstpointer right)
{
	const struct event *a = *(struct event *const *)left, *b = *(struct event *const *)right;

	return (a->time > b->time) - (a->time < b->time) ?: (a->id > b->id) - (a->id < b->id);
}

GPtrArray *sieve_events(const struct sieve *sieve)
{
	g_autoptr(GList) pinned = g_hash_table_get_values(sieve->pinned);
	GPtrArray *events = g_ptr_array_new();
	unsigned count = 0;

	for (GList *at = pinned; at; at = at->next)
		g_ptr_array_add(events, at->data);
	for (unsigned at = 0; at < MIN(sieve->seen, TAIL_MAX); at++)
		g_ptr_array_add(events, (void *)sieve->tail[at]);
	for (unsigned at = 0; at < sieve->kinds->len; at++)
		g_ptr_array_extend(events, ((struct kind *)sieve->kinds->pdata[at])->kept, NULL,
				   NULL);
	g_ptr_array_sort(events, event_compare);
	for (unsigned at = 0; at < events->len; at++)
		if (!count || event_compare(&events->pdata[count - 1], &events->pdata[at]))
			events->pdata[count++] = events->pdata[at];
	g_ptr_array_set_size(events, count);
	return events;
}

uint64_t sieve_seen(const struct sieve *sieve)
{
	return sieve->seen;
}

static int kind_compare(gconstpointer left, gconstpointer right)
{
	const struct kind *a = *(struct kind *const *)left, *b = *(struct kind *const *)right;

	return (a->seen < b->seen) - (a->seen > b->seen);
}

void sieve_describe(const struct sieve *sieve, json_t *notes)
{
	if (sieve->kept == sieve->seen)
		return;

	g_autoptr(GPtrArray) shown = sieve_events(sieve);
	g_autoptr(GString) examples = g_string_new(NULL);

	g_ptr_array_sort(sieve->kinds, kind_compare);
	for (unsigned at = 0; at < MIN(sieve->kinds->len, KINDS_NAMED); at++) {
		const struct kind *kind = sieve->kinds->pdata[at];
		const struct likeness *likeness = &kind->likeness;

		if (kind->stride == 1)
			break;
		g_string_append_printf(examples, "%s1 in %s of %s %s%s%s events", at ? "; " : " (",
				       figure_count(kind->stride).text,
				       figure_count(kind->seen).text,
				       likeness->signo ? signal_name(likeness->signo) : "",
				       likeness->signo ? " " : "", event_type_name(likeness->type));
		if (likeness->sender)
			g_string_append_printf(examples, " from pid %d", likeness->sender);
	}
	data_note(notes,
		  "%s of %s events are shown. The most repeated kinds are thinned evenly%s%s. The "
		  "verdict used them all, and sigwatch log lists them all.",
		  figure_count(shown->len).text, figure_count(sieve->seen).text, examples->str,
		  examples->len ? ")" : "");
}
