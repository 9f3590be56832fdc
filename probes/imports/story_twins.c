/* Finds what two witnesses both saw, and keeps the better account of it. */
#include "probes/imports/story_parts.h"
#include "probes/imports/twins.h"

/* How far back a twin is looked for, in entries about the same process. */
#define CANDIDATES_MAX 64

/* A process dies once, so its death may be reported a whole core dump apart. */
#define DEATH_TOLERANCE (300 * NS_PER_S)
#define ROUGH_TOLERANCE (2 * NS_PER_S)
#define EXACT_TOLERANCE (100 * NS_PER_MS)

static uint64_t witness_bit(const struct entry *entry)
{
	return 1ULL << entry->witness->number % 64;
}

static bool entries_are_twins(const struct entry *earlier, const struct entry *later)
{
	const struct event *a = earlier->event, *b = later->event;
	uint64_t distance = entry_time(later) - entry_time(earlier);
	bool send = a->type == EVENT_SIGNAL && (via_is_send(a->via) || via_is_send(b->via));
	bool numbered = a->from == FROM_AUDIT && b->from == FROM_AUDIT && a->id && b->id &&
			!earlier->witness->streamed && !later->witness->streamed;

	if (earlier->dropped || (earlier->witness->streamed && later->witness->streamed) ||
	    !events_are_twins(a, b))
		return false;
	if (numbered)
		return a->id == b->id && distance <= ROUGH_TOLERANCE;
	/* Overlapping logs in one file repeat a death, and only a death. */
	if (earlier->witness == later->witness)
		return !send && a->from == FROM_KERNEL_LOG && distance <= ROUGH_TOLERANCE;
	if (earlier->accounted & witness_bit(later))
		return false;
	if (!send)
		return distance <= DEATH_TOLERANCE;
	if (earlier->witness->clock == WITNESS_EXACT && later->witness->clock == WITNESS_EXACT)
		return distance <= EXACT_TOLERANCE;
	return distance <= ROUGH_TOLERANCE;
}

static int entry_rank(const struct entry *entry)
{
	static const int ranks[FROM_CORE + 1] = { [FROM_AUDIT] = 1,
						  [FROM_KERNEL_LOG] = 2,
						  [FROM_CORE] = 3 };

	return entry->witness->streamed ? 4 : ranks[entry->event->from];
}

static void event_enrich(const struct event **kept, const struct event *other)
{
	const struct event *enriched = twin_enrich(*kept, other);

	event_unref(*kept);
	*kept = enriched;
}

static void subjects_join(struct subject *one, struct subject *other)
{
	if (!one || !other || one == other)
		return;
	event_enrich(&one->process, other->process);
	event_enrich(&other->process, one->process);
}

static void entries_join(struct entry *earlier, struct entry *later)
{
	bool keep_later =
		(entry_rank(later) - entry_rank(earlier)
			 ?: (int)earlier->witness->clock - (int)later->witness->clock) > 0;

	/* An exit must follow all that either witness says of the process. */
	if (later->event->type == EVENT_EXIT && !earlier->witness->streamed)
		keep_later = true;

	struct entry *kept = keep_later ? later : earlier, *other = keep_later ? earlier : later;

	other->dropped = true;
	kept->accounted |= other->accounted | witness_bit(other);
	if (kept->witness->streamed)
		g_hash_table_insert(kept->witness->donors, (void *)&kept->event->id,
				    (void *)other->event);
	else
		event_enrich(&kept->event, other->event);
	subjects_join(kept->subject, other->subject);
}

/* Whether `other` shows which process owns the thread whose fault the kernel logged. */
static bool names_owner(const struct entry *fault, const struct entry *other)
{
	const struct event *event = other->event;
	int signo = fault->event->signal.signo;

	if (event->from == FROM_KERNEL_LOG)
		return false;
	if (event->type == EVENT_SIGNAL)
		return event->tid == fault->event->tid && event->signal.signo == signo;
	return event->type == EVENT_EXIT && event->exit.signo == signo &&
	       (event->pid == fault->event->pid ||
		(event->from == FROM_AUDIT && !g_strcmp0(entry_name(other), entry_name(fault))));
}

static int owner_merit(const struct entry *fault, const struct entry *owner)
{
	return (owner->event->tid == fault->event->tid) * (WITNESS_OWN + 1) - owner->witness->clock;
}

/* The entry that shows whose fault the one at `index` is; NULL if names alone leave that open. */
static const struct entry *owner_find(GPtrArray *entries, guint index)
{
	const struct entry *fault = entries->pdata[index], *owner = NULL;
	guint end = MIN(entries->len, index + CANDIDATES_MAX);
	bool ambiguous = false;

	for (guint i = index > CANDIDATES_MAX ? index - CANDIDATES_MAX : 0; i < end; i++) {
		const struct entry *other = entries->pdata[i];

		if (time_distance(entry_time(other), entry_time(fault)) > ROUGH_TOLERANCE ||
		    !names_owner(fault, other))
			continue;
		ambiguous |= owner && entry_pid(owner) != entry_pid(other);
		if (!owner || owner_merit(fault, other) > owner_merit(fault, owner))
			owner = other;
	}
	return ambiguous && owner->event->tid != fault->event->tid ? NULL : owner;
}

/* Gives each logged fault its process, and the moment before the death that another witness saw. */
static void faults_place(struct story *story)
{
	bool moved = false;

	for (guint i = 0; i < story->entries->len; i++) {
		struct entry *fault = story->entries->pdata[i];
		const struct entry *owner;

		if (fault->event->from != FROM_KERNEL_LOG || fault->event->type != EVENT_SIGNAL ||
		    fault->event->via == VIA_OOM || !fault->subject ||
		    !(owner = owner_find(story->entries, i)))
			continue;
		fault->subject->pid = entry_pid(owner);
		subjects_join(fault->subject, owner->subject);
		if (owner->event->type == EVENT_EXIT && entry_time(owner) > 0) {
			fault->advance = entry_time(fault) - entry_time(owner) + 1;
			moved = true;
		}
	}
	if (moved)
		story_sort(story);
}

/* `latest` gives each pid's last entry, and `previous` each entry's one before; both count from 1.
 */
static void twin_find(GPtrArray *entries, guint index, GHashTable *latest, guint *previous)
{
	struct entry *entry = entries->pdata[index], *twin = NULL;
	void *key = GINT_TO_POINTER(entry_pid(entry));
	guint at = previous[index] = GPOINTER_TO_UINT(g_hash_table_lookup(latest, key));

	g_hash_table_insert(latest, key, GUINT_TO_POINTER(index + 1));
	for (int tried = 0; at && !twin && tried < CANDIDATES_MAX; tried++, at = previous[at - 1])
		if (entries_are_twins(entries->pdata[at - 1], entry))
			twin = entries->pdata[at - 1];
	if (twin)
		entries_join(twin, entry);
}

void story_join_twins(struct story *story)
{
	GPtrArray *entries = story->entries;
	g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
	guint *previous = g_new0(guint, entries->len);

	faults_place(story);
	for (guint i = 0; i < entries->len; i++) {
		const struct entry *entry = entries->pdata[i];

		if (events_are_twins(entry->event, entry->event))
			twin_find(entries, i, latest, previous);
	}
	g_free(previous);
}
