/* Puts witnesses on one clock, by the events that they share where their own dates won't do. */
#include "probes/imports/story_parts.h"

#define DAY (86400 * NS_PER_S)
#define YEAR (365 * DAY)

/* Dates in logs are often whole seconds. */
#define AGREEMENT (2 * NS_PER_S)

struct span {
	uint64_t first;
	uint64_t last;
};

/* What identifies an event whatever the clock says; NULL if nothing does. */
static char *landmark_of(const struct entry *entry)
{
	const struct event *event = entry->event;

	if (event->type == EVENT_EXIT && event->exit.signo)
		return g_strdup_printf("exit %d %d", event->pid, event->exit.signo);
	if (event->type == EVENT_SIGNAL && event->via == VIA_FAULT)
		return g_strdup_printf("fault %d %d", event->tid, event->signal.signo);
	if (event->type == EVENT_SIGNAL && via_is_send(event->via) && event->signal.sender)
		return g_strdup_printf("send %d %d %d %" G_GUINT64_FORMAT, event->pid,
				       event->signal.signo, event->signal.sender->pid,
				       event->signal.signo ? 0 : event->id);
	return NULL;
}

/* The kernel log names a crash by its thread and audit by its process, so only names can agree. */
static char *crash_of(const struct entry *entry)
{
	if (entry->event->type != EVENT_EXIT || !entry_name(entry) ||
	    signal_default_action(entry->event->exit.signo) != DEFAULT_CORE)
		return NULL;
	return g_strdup_printf("%d %s", entry->event->exit.signo, entry_name(entry));
}

/* Adds the witness's entries by key. A key that repeats identifies nothing, and maps to NULL. */
static void index_add(GHashTable *index, const struct witness *witness,
		      char *(*key_of)(const struct entry *))
{
	for (guint i = 0; i < witness->entries->len; i++) {
		struct entry *entry = witness->entries->pdata[i];
		char *key = key_of(entry);
		struct entry *earlier;

		if (!key)
			continue;
		if (!g_hash_table_lookup_extended(index, key, NULL, (void **)&earlier))
			g_hash_table_insert(index, key, entry);
		else if (earlier &&
			 time_distance(entry_time(earlier), entry_time(entry)) > AGREEMENT)
			g_hash_table_insert(index, key, NULL);
		else
			g_free(key);
	}
}

/* A wrong time zone is off by hours, and a wrong year by years. */
static bool error_is_plausible(const struct witness *witness, uint64_t distance)
{
	return witness->clock == WITNESS_OWN ||
	       MIN(distance % YEAR, YEAR - distance % YEAR) < 3 * DAY;
}

/* Aligns it with the placed witnesses whose clocks are of one kind. */
static bool witness_align(struct witness *witness, enum witness_clock kind,
			  char *(*key_of)(const struct entry *))
{
	g_autoptr(GHashTable) placed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) own = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GPtrArray *witnesses = witness->story->witnesses;
	uint64_t nearest = UINT64_MAX, correction = 0;
	const struct entry *entry;
	GHashTableIter each;
	void *key;

	for (guint i = 0; i < witnesses->len; i++) {
		const struct witness *other = witnesses->pdata[i];

		if (other->placed && other->clock == kind)
			index_add(placed, other, key_of);
	}
	if (g_hash_table_size(placed))
		index_add(own, witness, key_of);
	for (g_hash_table_iter_init(&each, own);
	     g_hash_table_iter_next(&each, &key, (void **)&entry);) {
		const struct entry *twin = g_hash_table_lookup(placed, key);

		if (!entry || !twin ||
		    (key_of == crash_of && entry->event->from == twin->event->from))
			continue;

		uint64_t distance = time_distance(entry_time(entry), entry_time(twin));

		if (distance < nearest && error_is_plausible(witness, distance)) {
			nearest = distance;
			correction = entry_time(twin) - entry_time(entry);
		}
	}
	if (nearest == UINT64_MAX)
		return false;
	if (nearest > AGREEMENT || witness->clock == WITNESS_OWN)
		witness->shift += correction;
	return true;
}

static void span_extend(struct span *span, const struct witness *witness)
{
	for (guint i = 0; i < witness->entries->len; i++) {
		span->first = MIN(span->first, entry_time(witness->entries->pdata[i]));
		span->last = MAX(span->last, entry_time(witness->entries->pdata[i]));
	}
}

static void witness_append(struct witness *witness, uint64_t end)
{
	struct span own = { UINT64_MAX, 0 };

	span_extend(&own, witness);

	g_autofree char *text = g_strdup_printf(
		"%s has no dates and shares no event with the rest, so it is placed last",
		witness->name);
	struct event note = event_blank(EVENT_BLIND_SPOT, FROM_RECORDER, own.first, 0, 0);

	note.blind_spot.text = text;
	note.blind_spot.remedy = "for a kernel log, use dmesg --time-format iso or journalctl -k";
	witness->shift += end + NS_PER_S - own.first;
	event_emit(witness_sink(witness), &note);
}

static void witness_place(struct witness *witness, struct span *placed)
{
	bool aligned = witness->clock == WITNESS_EXACT;

	/* Rough clocks are not set by each other: a log and its rotated part share their errors. */
	for (enum witness_clock kind = WITNESS_EXACT; !aligned && kind <= WITNESS_OWN; kind++)
		if (kind == WITNESS_EXACT || witness->clock == WITNESS_OWN)
			aligned = witness_align(witness, kind, landmark_of) ||
				  witness_align(witness, kind, crash_of);
	if (!aligned && witness->clock == WITNESS_OWN && placed->last)
		witness_append(witness, placed->last);
	witness->placed = true;
	if (witness->streamed)
		placed->last = MAX(placed->last, witness->last_time + witness->shift);
	span_extend(placed, witness);
}

void story_align(struct story *story)
{
	struct span placed = { UINT64_MAX, 0 };

	for (enum witness_clock clock = WITNESS_EXACT; clock <= WITNESS_OWN; clock++) {
		for (guint i = 0; i < story->witnesses->len; i++) {
			struct witness *witness = story->witnesses->pdata[i];

			if (witness->clock == clock && (witness->entries->len || witness->streamed))
				witness_place(witness, &placed);
		}
	}
}
