/* Ranks actors and gives out lanes. */
#include "reports/html/lanes.h"

#include "reports/html/data.h"

#define NAME_LENGTH_MAX 64
#define WEIGHT_OF_CITATION 1e15
#define WEIGHT_OF_EVENT 1e-3

struct claim {
	const struct actor *actor;
	double weight; /* a process's includes its threads' */
	int lane;
};

static struct claim *claim_of(const struct lanes *lanes, const struct actor *actor)
{
	if (actor->number >= lanes->by_actor->len)
		g_array_set_size(lanes->by_actor, actor->number + 1);
	return &g_array_index(lanes->by_actor, struct claim, actor->number);
}

static void claim_raise(struct lanes *lanes, const struct actor *actor, double weight)
{
	if (!actor)
		return;
	claim_of(lanes, actor)->actor = actor;
	claim_of(lanes, actor)->weight += weight;
	if (actor->process != actor)
		claim_raise(lanes, actor->process, weight);
}

static void claims_gather(struct lanes *lanes, const struct profile *profile,
			  const struct sieve *sieve)
{
	g_autoptr(GPtrArray) events = sieve_events(sieve);

	for (unsigned at = 0; at < events->len; at++) {
		const struct event *event = events->pdata[at];
		double weight =
			sieve_is_pinned(sieve, event->id) ? WEIGHT_OF_CITATION : WEIGHT_OF_EVENT;

		claim_raise(lanes, roster_subject(lanes->roster, event), weight);
		claim_raise(lanes, roster_sender(lanes->roster, event), weight);
	}
	for (unsigned at = 0; at < profile->threads->len; at++) {
		const struct sampled_thread *thread = profile->threads->pdata[at];
		const struct actor *actor =
			roster_sampled(lanes->roster, thread, thread->first_time);

		claim_raise(lanes, actor, thread->count);
	}
}

static int weight_compare(gconstpointer left, gconstpointer right)
{
	const struct claim *a = *(struct claim *const *)left, *b = *(struct claim *const *)right;

	return (a->weight < b->weight) - (a->weight > b->weight)
		       ?: (a->actor->number > b->actor->number) -
				  (a->actor->number < b->actor->number);
}

/* Threads follow their process, in the order of their birth. */
static int place_compare(gconstpointer left, gconstpointer right, gpointer lanes)
{
	const struct actor *a = (*(struct claim *const *)left)->actor;
	const struct actor *b = (*(struct claim *const *)right)->actor;
	struct claim *first = claim_of(lanes, a->process), *second = claim_of(lanes, b->process);

	return weight_compare(&first, &second) ?: (a->number > b->number) - (a->number < b->number);
}

static json_t *lane_json(const struct claim *claim, const struct profile *profile)
{
	const struct actor *actor = claim->actor;
	bool thread = actor != actor->process;
	g_autofree char *name =
		actor->former && actor->former != actor->name
			? g_strdup_printf("%s → %s", actor->former, actor_name(actor))
			: g_strdup(actor_name(actor));
	uint64_t ended = actor->ended ?: actor->process->ended;

	return json_pack("{so so sb sb sI sI}", "name", data_text(name, NAME_LENGTH_MAX), "id",
			 actor->pid >= PID_KERNEL
				 ? json_string("")
				 : json_sprintf("%s %d", thread ? "tid" : "pid", actor->tid),
			 "thread", thread, "watched", actor->process->watched, "born",
			 (json_int_t)data_time(profile, MAX(actor->born, actor->process->born)),
			 "ended", (json_int_t)data_time(profile, ended ?: profile->last_time));
}

void lanes_init(struct lanes *lanes, struct roster *roster, const struct profile *profile,
		const struct sieve *sieve, json_t *notes)
{
	g_autoptr(GPtrArray) ranked = g_ptr_array_new();

	*lanes = (struct lanes){ roster, g_array_new(false, true, sizeof(struct claim)),
				 json_array() };
	claims_gather(lanes, profile, sieve);
	for (unsigned at = 0; at < lanes->by_actor->len; at++) {
		struct claim *claim = &g_array_index(lanes->by_actor, struct claim, at);

		claim->lane = LANES_MAX;
		if (claim->actor)
			g_ptr_array_add(ranked, claim);
	}

	unsigned others = MAX(ranked->len, LANES_MAX) - LANES_MAX;

	g_ptr_array_sort(ranked, weight_compare);
	g_ptr_array_set_size(ranked, ranked->len - others);
	g_ptr_array_sort_with_data(ranked, place_compare, lanes);
	for (unsigned at = 0; at < ranked->len; at++) {
		((struct claim *)ranked->pdata[at])->lane = at;
		json_array_append_new(lanes->json, lane_json(ranked->pdata[at], profile));
	}
	if (!others)
		return;
	json_array_append_new(lanes->json,
			      json_pack("{so ss sb sb si si}", "name",
					json_sprintf("%s others", figure_count(others).text), "id",
					"", "thread", false, "watched", false, "born", 0, "ended",
					0));
	data_note(notes, "The %s least active processes and threads share the last lane.",
		  figure_count(others).text);
}

void lanes_clear(struct lanes *lanes)
{
	g_array_unref(lanes->by_actor);
	json_decref(lanes->json);
}

int lanes_of_actor(const struct lanes *lanes, const struct actor *actor)
{
	return actor ? claim_of(lanes, actor)->lane : -1;
}

int lanes_of_thread(const struct lanes *lanes, const struct sampled_thread *thread)
{
	return lanes_of_actor(
		lanes, roster_find(lanes->roster, thread->pid, thread->tid, thread->first_time));
}
