/* Pairs each audited send with the other back end's view of it, or slots it in before its effect.
 */
#include "sigwatch/watch/merge.h"

#include "probes/imports/twins.h"
#include "probes/proc/proc.h"

#include <unistd.h>

/* The usual gap between two views of one thing. */
#define SETTLING (20 * NS_PER_MS)

/* A sender's record is written as its call returns, and its victim may have taken its CPU. */
#define PATIENCE (500 * NS_PER_MS)

/* How long it is remembered that audit has yet to report a send that is already out. */
#define MEMORY (5 * NS_PER_S)

/* For each process, so that a stream of one-off senders takes bounded memory. */
#define BALANCES_MAX 256

struct held {
	const struct event *event;
	uint64_t deadline;
	bool paired;
	bool ticked; /* the other source has been drained since it came */
};

/* Sends from one process to another that only one source has shown so far. */
struct balance {
	pid_t sender;
	int signo;
	uint64_t audited;
	uint64_t others;
	uint64_t last_other;
};

struct watched {
	GArray *balances;
	uint64_t signals; /* a mask of those whose origin is on record */
	int crash_signal;
};

struct merge {
	struct event_sink output;
	GQueue others; /* in the order they came */
	GQueue audited;
	GHashTable *watched;
	uint64_t last_time;
	bool sees_kernel_signals; /* the other back end does */
};

static void held_free(struct held *held)
{
	event_unref(held->event);
	g_free(held);
}

static void watched_free(void *data)
{
	struct watched *watched = data;

	g_array_unref(watched->balances);
	g_free(watched);
}

struct merge *merge_new(struct event_sink output)
{
	struct merge *merge = g_new0(struct merge, 1);

	merge->output = output;
	merge->watched = g_hash_table_new_full(NULL, NULL, NULL, watched_free);
	return merge;
}

static struct watched *watched_find(const struct merge *merge, pid_t pid)
{
	return g_hash_table_lookup(merge->watched, GINT_TO_POINTER(pid));
}

static void watched_add(struct merge *merge, pid_t pid)
{
	if (watched_find(merge, pid))
		return;

	struct watched *watched = g_new0(struct watched, 1);

	watched->balances = g_array_new(false, true, sizeof(struct balance));
	g_hash_table_insert(merge->watched, GINT_TO_POINTER(pid), watched);
}

static pid_t sender_of(const struct event *event)
{
	return event->type == EVENT_SIGNAL && event->signal.sender ? event->signal.sender->pid : 0;
}

static bool audit_may_see(const struct event *event)
{
	return event->type == EVENT_SIGNAL &&
	       (via_is_send(event->via) || event->via == VIA_SECCOMP || event->via == VIA_UNKNOWN);
}

/* It is kept with the receiver or, for a send to an outsider, with the sender. NULL if neither. */
static struct balance *balance_find(const struct merge *merge, const struct event *event,
				    uint64_t now)
{
	struct watched *receiver = watched_find(merge, event->pid);
	struct watched *keeper = receiver ?: watched_find(merge, sender_of(event));
	struct balance fresh = { receiver ? sender_of(event) : -event->pid, event->signal.signo };

	if (!keeper)
		return NULL;
	for (guint i = keeper->balances->len; i--;) {
		struct balance *balance = &g_array_index(keeper->balances, struct balance, i);

		if (now - balance->last_other > MEMORY)
			balance->others = 0;
		if (balance->sender == fresh.sender && balance->signo == fresh.signo)
			return balance;
		if (!balance->others && !balance->audited)
			g_array_remove_index(keeper->balances, i);
	}
	if (keeper->balances->len == BALANCES_MAX)
		g_array_remove_index(keeper->balances, 0);
	g_array_append_val(keeper->balances, fresh);
	return &g_array_index(keeper->balances, struct balance, keeper->balances->len - 1);
}

static void output_emit(struct merge *merge, const struct event *event)
{
	struct watched *watched = watched_find(merge, event->pid);

	if (watched && event->type == EVENT_SIGNAL && signal_is_valid(event->signal.signo) &&
	    event->signal.result != RESULT_DENIED)
		watched->signals |= SIGNAL_BIT(event->signal.signo);
	merge->last_time = MAX(merge->last_time, event->time);
	event_emit(merge->output, event);
}

/* Audit gives only the parent's pid, and a script usually outlives its `kill`. */
static const struct event *ancestors_add(const struct event *send)
{
	const struct identity *sender = send->signal.sender;

	if (!sender || !sender->parent || sender->parent->comm ||
	    !signal_is_fatal(send->signal.signo))
		return event_ref(send);

	struct identity draft = *sender;
	struct event event = *send;

	draft.parent = proc_identity(sender->parent->pid);
	event.signal.sender = identity_new(&draft);

	const struct event *copy = event_copy(&event);

	identity_unref(event.signal.sender);
	identity_unref(draft.parent);
	return copy;
}

static void audited_emit(struct merge *merge, const struct event *audited, uint64_t latest)
{
	struct balance *balance = balance_find(merge, audited, clock_now());

	if (!balance)
		return;
	/* A blocked signal is delivered later, and a standard one only once however often sent. */
	if (audited->signal.signo >= SIGNAL_RT_FIRST || audited->signal.result != RESULT_SENT ||
	    !balance->audited)
		balance->audited++;

	const struct event *whole = ancestors_add(audited);
	struct event event = *whole;

	/* Audit's clock is coarse, and could put the send before its receiver's birth. */
	event.time = MIN(MAX(event.time, merge->last_time), latest);
	output_emit(merge, &event);
	event_unref(whole);
}

/* Emits the audited sends that came before `next`, and that concern its process. */
static void audited_emit_before(struct merge *merge, const struct event *next)
{
	for (GList *link = merge->audited.head, *following; link; link = following) {
		struct held *held = link->data;

		following = link->next;
		if ((held->event->pid != next->pid && sender_of(held->event) != next->pid) ||
		    (held->event->time > next->time && next->type != EVENT_EXIT))
			continue;
		audited_emit(merge, held->event, next->time);
		held_free(held);
		g_queue_delete_link(&merge->audited, link);
	}
}

static void other_emit(struct merge *merge, const struct held *held)
{
	struct event event = *held->event;
	const struct watched *watched = watched_find(merge, event.pid);
	uint64_t now = clock_now();
	struct balance *balance;

	if (event.type == EVENT_SIGNAL || event.type == EVENT_EXIT)
		audited_emit_before(merge, &event);
	if (event_birth(&event))
		watched_add(merge, event_birth(&event));
	if (!held->paired && audit_may_see(&event) &&
	    (balance = balance_find(merge, &event, now))) {
		if (balance->audited) {
			balance->audited--;
			return;
		}
		balance->others++;
		balance->last_other = now;
	}
	if (event.type == EVENT_EXIT && watched && event.exit.code < 0 && !event.exit.signo)
		event.exit.signo = watched->crash_signal;
	output_emit(merge, &event);
	if (event.type == EVENT_EXIT)
		g_hash_table_remove(merge->watched, GINT_TO_POINTER(event.pid));
}

static GList *twin_find(const GQueue *queue, const struct event *event)
{
	for (GList *link = queue->head; link; link = link->next) {
		const struct held *held = link->data;

		if (!held->paired && held->event->pid == event->pid && audit_may_see(held->event) &&
		    events_are_twins(held->event, event))
			return link;
	}
	return NULL;
}

static void held_pair(struct held *held, const struct event *audited)
{
	const struct event *joined = twin_enrich(held->event, audited);

	event_unref(held->event);
	held->event = ancestors_add(joined);
	held->paired = true;
	held->deadline = 0;
	event_unref(joined);
}

static struct held *held_new(const struct event *event, uint64_t deadline)
{
	return g_memdup2(&(struct held){ event_copy(event), deadline }, sizeof(struct held));
}

static void audited_add(struct merge *merge, const struct event *event, uint64_t now)
{
	GList *twin = twin_find(&merge->others, event);
	struct balance *balance = twin ? NULL : balance_find(merge, event, now);

	if (twin)
		held_pair(twin->data, event);
	else if (balance && balance->others)
		balance->others--;
	else
		g_queue_push_tail(&merge->audited, held_new(event, now + SETTLING));
}

static void other_add(struct merge *merge, const struct event *event, uint64_t now)
{
	const struct identity *sender = event->signal.sender;
	GList *twin = audit_may_see(event) ? twin_find(&merge->audited, event) : NULL;
	/* A sender that was gone before /proc could be asked has only its pid. */
	bool nameless =
		audit_may_see(event) && event->from != FROM_BPF && (!sender || !sender->exe);
	struct held *held = held_new(event, nameless ? now + PATIENCE : 0);

	if (event->type == EVENT_EXIT || (audit_may_see(event) && event->from != FROM_BPF))
		held->deadline = MAX(held->deadline, now + SETTLING);
	if (twin) {
		held_pair(held, ((struct held *)twin->data)->event);
		held_free(twin->data);
		g_queue_delete_link(&merge->audited, twin);
	}
	g_queue_push_tail(&merge->others, held);
}

/* Whether one source's blind spot is just what the other is there for. */
static bool blind_spot_is_covered(const struct merge *merge, const struct event *event)
{
	if (event->from == FROM_AUDIT)
		return event->via == VIA_KERNEL && merge->sees_kernel_signals;
	return event->from == FROM_PTRACE && strstr(event->blind_spot.remedy ?: "", "ptrace,audit");
}

void merge_add(void *context, const struct event *event)
{
	struct merge *merge = context;
	struct watched *watched = watched_find(merge, event->pid);

	merge->sees_kernel_signals |= event->from == FROM_PTRACE || event->from == FROM_BPF;
	if (event->type == EVENT_BLIND_SPOT && blind_spot_is_covered(merge, event))
		return;
	if (event->from != FROM_AUDIT || (event->type != EVENT_SIGNAL && event->type != EVENT_EXIT))
		other_add(merge, event, clock_now());
	else if (event->type == EVENT_SIGNAL)
		audited_add(merge, event, clock_now());
	else if (watched)
		watched->crash_signal = event->exit.signo;
}

/* Whether a death has no signal on record yet, nor an audited one on its way out. */
static bool death_is_unexplained(const struct merge *merge, const struct event *exit)
{
	const struct watched *watched = watched_find(merge, exit->pid);
	int signo = exit->exit.signo;
	uint64_t signals = watched ? watched->signals : 0;

	if (!watched || exit->exit.code >= 0 || watched->crash_signal)
		return false;
	for (GList *link = merge->audited.head; link; link = link->next) {
		const struct event *send = ((struct held *)link->data)->event;

		if (send->pid == exit->pid && send->signal.result == RESULT_SENT)
			signals |= SIGNAL_BIT(CLAMP(send->signal.signo, 1, SIGNAL_MAX));
	}
	return signal_is_valid(signo) && !(signals & SIGNAL_BIT(signo));
}

static bool other_is_due(const struct merge *merge, const struct held *held, uint64_t now)
{
	bool unexplained =
		held->event->type == EVENT_EXIT && death_is_unexplained(merge, held->event);

	return now >= held->deadline + (unexplained ? PATIENCE - SETTLING : 0);
}

static void due_emit(struct merge *merge, uint64_t now)
{
	struct held *held;

	while ((held = g_queue_peek_head(&merge->others)) && other_is_due(merge, held, now)) {
		other_emit(merge, g_queue_pop_head(&merge->others));
		held_free(held);
	}

	/* A send waits for all that came before it: one of those may introduce its receiver. */
	uint64_t horizon = held ? held->event->time : UINT64_MAX;

	while ((held = g_queue_peek_head(&merge->audited)) && held->ticked &&
	       now >= held->deadline && held->event->time + SETTLING < horizon) {
		audited_emit(merge, held->event, UINT64_MAX);
		held_free(g_queue_pop_head(&merge->audited));
	}
}

static void audited_mark(struct merge *merge)
{
	for (GList *link = merge->audited.tail; link && !((struct held *)link->data)->ticked;
	     link = link->prev)
		((struct held *)link->data)->ticked = true;
}

void merge_tick(struct merge *merge)
{
	due_emit(merge, clock_now());
	audited_mark(merge);
}

bool merge_is_waiting(const struct merge *merge)
{
	return merge->others.length && !other_is_due(merge, merge->others.head->data, clock_now());
}

void merge_close(struct merge *merge)
{
	audited_mark(merge);
	due_emit(merge, UINT64_MAX);
	g_hash_table_unref(merge->watched);
	g_free(merge);
}
