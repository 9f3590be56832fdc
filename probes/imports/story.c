/* Holds the witnesses' events, and tells them in order. */
#include "probes/imports/imports.h"
#include "probes/imports/story_parts.h"
#include "probes/imports/twins.h"

/* A recording's storm is compared with the logs only this far, so that memory stays bounded. */
#define COMPARED_SENDS_MAX 200000

/* After this long, another name for a pid is taken for another process, not for its thread. */
#define THREAD_NAME_SPAN (10 * NS_PER_S)

/* How far two recorders' times for one event may differ. */
#define RECORDER_SKEW (100 * NS_PER_MS)

/* The subject of each living pid, as far as the output knows. */
struct introduction {
	const struct subject *subject; /* NULL if a recording follows the process */
	uint64_t first_seen;
	uint64_t last_seen;
};

struct life {
	const struct witness *teller;
	uint64_t start;
	uint64_t end;
};

static void entry_free(void *data)
{
	struct entry *entry = data;

	event_unref(entry ? entry->event : NULL);
	g_free(entry);
}

static void subject_free(void *data)
{
	struct subject *subject = data;

	event_unref(subject->process);
	g_free(subject);
}

static void witness_free(void *data)
{
	struct witness *witness = data;

	g_ptr_array_unref(witness->entries);
	g_hash_table_unref(witness->subjects);
	g_hash_table_unref(witness->donors);
	g_free(witness->name);
	g_free(witness);
}

struct story *story_new(struct event_sink output)
{
	struct story *story = g_new0(struct story, 1);

	story->output = output;
	story->witnesses = g_ptr_array_new_with_free_func(witness_free);
	story->subjects = g_ptr_array_new_with_free_func(subject_free);
	story->entries = g_ptr_array_new_with_free_func(entry_free);
	story->wanted = g_hash_table_new(NULL, NULL);
	story->introduced = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	story->lives = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return story;
}

void story_free(struct story *story)
{
	g_ptr_array_unref(story->witnesses);
	g_ptr_array_unref(story->subjects);
	g_ptr_array_unref(story->entries);
	g_hash_table_unref(story->wanted);
	g_hash_table_unref(story->introduced);
	g_hash_table_unref(story->lives);
	g_free(story);
}

struct witness *story_witness(struct story *story, const char *name)
{
	struct witness *witness = g_new0(struct witness, 1);

	witness->story = story;
	witness->name = g_strdup(name);
	witness->number = story->witnesses->len;
	witness->clock = WITNESS_OWN;
	witness->entries = g_ptr_array_new();
	witness->subjects = g_hash_table_new(NULL, NULL);
	witness->donors = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_ptr_array_add(story->witnesses, witness);
	return witness;
}

struct witness *story_recording(struct story *story, bool exclusive)
{
	struct witness *witness = story_witness(story, NULL);

	for (guint i = 0; !story->has_recordings && i < story->entries->len; i++)
		g_hash_table_add(story->wanted,
				 GINT_TO_POINTER(entry_pid(story->entries->pdata[i])));
	story->has_recordings = true;
	witness->streamed = true;
	witness->exclusive = exclusive;
	witness->clock = WITNESS_EXACT;
	return witness;
}

void witness_set_clock(struct witness *witness, enum witness_clock clock, int64_t shift)
{
	witness->clock = clock;
	witness->shift = shift;
}

static void subject_note(struct witness *witness, const struct event *process)
{
	void *key = GINT_TO_POINTER(process->pid);
	struct subject *subject = g_hash_table_lookup(witness->subjects, key);
	const struct identity *now = process->process.identity;

	if (!now)
		return;
	if (subject && subject->process->tid == process->tid &&
	    !g_strcmp0(subject->process->process.identity->comm, now->comm) &&
	    !g_strcmp0(subject->process->process.identity->exe, now->exe))
		return;
	subject = g_new(struct subject, 1);
	*subject = (struct subject){ event_copy(process), process->pid };
	g_ptr_array_add(witness->story->subjects, subject);
	g_hash_table_insert(witness->subjects, key, subject);
}

static void entry_add(struct witness *witness, const struct event *event)
{
	struct entry *entry = g_new0(struct entry, 1);

	entry->event = event_copy(event);
	entry->witness = witness;
	entry->subject = g_hash_table_lookup(witness->subjects, GINT_TO_POINTER(event->pid));
	entry->order = witness->story->entries->len;
	g_ptr_array_add(witness->story->entries, entry);
	g_ptr_array_add(witness->entries, entry);
	if (event->type == EVENT_EXIT)
		g_hash_table_remove(witness->subjects, GINT_TO_POINTER(event->pid));
}

static void held_add(struct witness *witness, const struct event *event)
{
	if (event->type == EVENT_START && event->start.wall_time && witness->clock == WITNESS_OWN)
		witness_set_clock(witness, WITNESS_ROUGH, event->start.wall_time - event->time);

	if (event->type == EVENT_PROCESS)
		subject_note(witness, event);
	else
		entry_add(witness, event);
}

/* Keeps, of a recording, only what may be the twin of a held event. */
static void recorded_compare(struct witness *witness, const struct event *event)
{
	GHashTable *wanted = witness->story->wanted;
	bool rare =
		event->type == EVENT_EXIT || event->type == EVENT_OOM ||
		(event->type == EVENT_SIGNAL && (event->via == VIA_FAULT || event->via == VIA_OOM));

	if (!rare && (event->type != EVENT_SIGNAL || witness->entries->len > COMPARED_SENDS_MAX))
		return;
	if (!event->holder && (g_hash_table_contains(wanted, GINT_TO_POINTER(event->pid)) ||
			       g_hash_table_contains(wanted, GINT_TO_POINTER(event->tid))))
		entry_add(witness, event);
}

static void story_emit(struct story *story, struct event event, uint64_t shift)
{
	event.time += shift;
	if (event.type == EVENT_LOSS && event.loss.since)
		event.loss.since += shift;
	story->last_id = MAX(story->last_id, event.id);
	if (event.type == EVENT_EXIT)
		g_hash_table_remove(story->introduced, GINT_TO_POINTER(event.pid));
	event_emit(story->output, &event);
}

static struct introduction *introduction_add(struct story *story, pid_t pid)
{
	struct introduction *introduction = g_new0(struct introduction, 1);

	g_hash_table_insert(story->introduced, GINT_TO_POINTER(pid), introduction);
	return introduction;
}

static bool is_another_process(const struct introduction *known, const struct entry *entry)
{
	const struct event *process = entry->subject->process;

	return known->subject && known->subject->process->from == process->from &&
	       g_strcmp0(known->subject->process->process.identity->comm, entry_name(entry)) &&
	       ((process->tid && known->subject->process->tid) ||
		entry_time(entry) - known->last_seen > THREAD_NAME_SPAN);
}

static void subject_introduce(struct story *story, const struct entry *entry)
{
	pid_t pid = entry_pid(entry);
	struct introduction *known = g_hash_table_lookup(story->introduced, GINT_TO_POINTER(pid));

	if (!known || is_another_process(known, entry)) {
		struct event process = *entry->subject->process;
		struct identity identity = *process.process.identity;
		bool corrected = identity.pid != pid;

		process.id = story->last_id + 1;
		process.time = entry_time(entry);
		process.pid = process.tid = identity.pid = pid;
		process.process.identity = corrected ? identity_new(&identity)
						     : identity_ref(process.process.identity);
		story_emit(story, process, 0);
		identity_unref(process.process.identity);
		known = introduction_add(story, pid);
		known->subject = entry->subject;
	}
	known->last_seen = entry_time(entry);
}

static void held_emit_until(struct story *story, uint64_t time)
{
	for (; story->next < story->entries->len; story->next++) {
		const struct entry *entry = story->entries->pdata[story->next];
		struct event event = *entry->event;

		if (entry_time(entry) > time)
			break;
		if (entry->dropped || entry->witness->streamed)
			continue;
		if (entry->subject)
			subject_introduce(story, entry);
		event.pid = entry_pid(entry);
		event.id = event.type == EVENT_SAMPLE ? 0 : story->last_id + 1;
		if (event.type == EVENT_START && entry->witness->clock != WITNESS_OWN)
			event.start.wall_time = entry_time(entry);
		story_emit(story, event, entry->witness->shift - entry->advance);
		/* Whoever takes the events can then reuse their memory. */
		g_clear_pointer(&story->entries->pdata[story->next], entry_free);
	}
}

static void life_follow(const struct witness *witness, const struct event *event)
{
	struct story *story = witness->story;
	void *key = GINT_TO_POINTER(event->pid);
	uint64_t time = event->time + witness->shift;
	const struct introduction *known;

	if (event_birth(event))
		introduction_add(story, event_birth(event))->first_seen = time;
	if (event->type != EVENT_EXIT || !witness->exclusive ||
	    !(known = g_hash_table_lookup(story->introduced, key)))
		return;

	struct life life = { witness, known->first_seen - RECORDER_SKEW, time + RECORDER_SKEW };

	g_hash_table_insert(story->lives, key, g_memdup2(&life, sizeof(life)));
}

static bool is_told_already(const struct witness *witness, const struct event *event)
{
	pid_t pid = event->holder ?: event_birth(event) ?: event->pid;
	const struct life *life = g_hash_table_lookup(witness->story->lives, GINT_TO_POINTER(pid));
	uint64_t time = event->time + witness->shift;

	return life && life->teller != witness && event->type != EVENT_SAMPLE &&
	       event->type != EVENT_START && event->type != EVENT_END && time >= life->start &&
	       time <= life->end;
}

static void recorded_emit(struct witness *witness, const struct event *recorded)
{
	struct story *story = witness->story;
	const struct event *donor = g_hash_table_lookup(witness->donors, &recorded->id);
	const struct event *enriched =
		donor && donor->type == recorded->type ? twin_enrich(recorded, donor) : NULL;
	struct event event = *(enriched ?: recorded);

	if (!event.holder)
		held_emit_until(story, event.time + witness->shift);
	life_follow(witness, &event);
	/* Ids stay as recorded for as long as that keeps them rising. */
	if (event.id && !event.holder && event.id + story->id_shift <= story->last_id)
		story->id_shift = story->last_id + 1 - event.id;
	if (event.id)
		event.id += story->id_shift;
	story_emit(story, event, witness->shift);
	event_unref(enriched);
}

static void recorded_add(struct witness *witness, const struct event *event)
{
	struct story *story = witness->story;

	if (event->type == EVENT_START) {
		uint64_t shift = event->start.wall_time - event->time;

		/* Segments of one run share a clock, whatever NTP did to the wall's meanwhile. */
		if (time_distance(shift, story->recording_shift) > NS_PER_S)
			story->recording_shift = shift;
		witness->shift = witness->shift ?: story->recording_shift;
	}
	witness->last_time = MAX(witness->last_time, event->time);
	if (!story->settled)
		recorded_compare(witness, event);
	else if (!is_told_already(witness, event))
		recorded_emit(witness, event);
}

static void witness_add(void *context, const struct event *event)
{
	struct witness *witness = context;

	(witness->streamed ? recorded_add : held_add)(witness, event);
}

struct event_sink witness_sink(struct witness *witness)
{
	return (struct event_sink){ witness_add, witness };
}

/* Audit's clock is coarse, and its serial numbers order the events within a tick. */
static int entries_compare(const void *left, const void *right)
{
	const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;

	return COMPARE(a->sorted_time, b->sorted_time)
		       ?: COMPARE(a->event->type != EVENT_START, b->event->type != EVENT_START)
		       ?: COMPARE(a->event->id ?: UINT64_MAX, b->event->id ?: UINT64_MAX)
		       ?: COMPARE(a->order, b->order);
}

void story_sort(struct story *story)
{
	for (guint i = 0; i < story->entries->len; i++) {
		struct entry *entry = story->entries->pdata[i];

		entry->sorted_time = entry_time(entry);
	}
	g_ptr_array_sort(story->entries, entries_compare);
}

void story_settle(struct story *story)
{
	story_align(story);
	story_sort(story);
	story_join_twins(story);
	story->settled = true;
}

void story_finish(struct story *story)
{
	held_emit_until(story, UINT64_MAX);
}
