/* Pairs each audited send with the other back end's view of it, or slots it in before its effect.
 */
#include "sigwatch/watch/merge.h"

#include "probes/audit/session.h"
#include "probes/imports/twins.h"
#include "probes/proc/proc.h"
#include "sigwatch/watch/merge_ledger.h"

/* The usual gap between two views of one thing. */
#define SETTLING (20 * NS_PER_MS)

/* A view with the sender's stack is worth waiting for while that is unwound. */
#define STACK_LAG (250 * NS_PER_MS)

/* How long a victim of the OOM killer may take to give back its memory and exit. */
#define OOM_EXIT_TIME (10 * NS_PER_S)

struct held {
	const struct event *event;
	uint64_t came;
	uint64_t wait; /* how long it must be held at least */
	bool paired;
};

struct merge {
	struct event_sink output;
	GQueue others; /* in the order they came */
	GQueue audited;
	GQueue unexplained; /* exits that are out, while the record of a kill may yet come */
	struct ledger ledger;
	uint64_t last_time;
	uint64_t drained;   /* the last tick: every source has been drained since */
	uint64_t caught_up; /* a tick at which the kernel had no audit records queued */
	uint64_t ending;    /* when the watch first asked whether we wait */
	uint64_t oom_kills;
	uint64_t oom_counted;
	uint64_t oom_until; /* until then, a death by SIGKILL may be the OOM killer's */
	enum origin other;  /* FROM_BPF or FROM_PTRACE, once one has spoken; else 0 */
};

static void held_free(struct held *held)
{
	event_unref(held->event);
	g_free(held);
}

struct merge *merge_new(struct event_sink output)
{
	struct merge *merge = g_new0(struct merge, 1);

	merge->output = output;
	merge->oom_kills = proc_oom_kills();
	ledger_init(&merge->ledger);
	return merge;
}

static void oom_kills_count(struct merge *merge)
{
	uint64_t kills = proc_oom_kills();

	merge->oom_counted = clock_now();
	if (kills > merge->oom_kills) {
		merge->oom_kills = kills;
		merge->oom_until = merge->oom_counted + OOM_EXIT_TIME;
	}
}

static bool audit_may_see(const struct event *event)
{
	return event->type == EVENT_SIGNAL &&
	       (via_is_send(event->via) || event->via == VIA_SECCOMP || event->via == VIA_UNKNOWN);
}

static void output_emit(struct merge *merge, const struct event *event)
{
	struct watched *watched = ledger_find(&merge->ledger, event->pid, event->time);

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
	struct balance *balance = ledger_balance(&merge->ledger, audited);
	const struct watched *receiver = ledger_find(&merge->ledger, audited->pid, audited->time);

	if (!balance)
		return;
	/* A blocked signal is delivered later, and a standard one only once however often sent. */
	if (audited->signal.signo >= SIGNAL_RT_FIRST || audited->signal.result != RESULT_SENT ||
	    !balance->audited)
		balance->audited++;

	const struct event *whole = ancestors_add(audited);
	struct event event = *whole;

	/* Audit's clock is coarse, and could put the send before its receiver's birth. */
	event.time = MIN(MAX(event.time, merge->last_time),
			 MIN(receiver && receiver->died ? receiver->died : UINT64_MAX, latest));
	output_emit(merge, &event);
	event_unref(whole);
}

/* Audit's stamps lag, so a send that is stamped after an exit did not cause it. */
static bool awaits_turn(const struct merge *merge, const struct event *send)
{
	const struct watched *receiver = ledger_find(&merge->ledger, send->pid, send->time);
	const struct watched *sender = ledger_find(&merge->ledger, sender_of(send), send->time);

	return (receiver && !receiver->announced) || (sender && !sender->announced) ||
	       (receiver && receiver->died && send->time > receiver->died);
}

/* Emits the audited sends that came before `next`, and that concern its process. */
static void audited_emit_before(struct merge *merge, const struct event *next)
{
	for (GList *link = merge->audited.head, *following; link; link = following) {
		struct held *held = link->data;

		following = link->next;
		if ((held->event->pid != next->pid && sender_of(held->event) != next->pid) ||
		    held->event->time > next->time || awaits_turn(merge, held->event))
			continue;
		audited_emit(merge, held->event, next->time);
		held_free(held);
		g_queue_delete_link(&merge->audited, link);
	}
}

static void other_emit(struct merge *merge, const struct held *held)
{
	struct event event = *held->event;
	const struct watched *watched = ledger_find(&merge->ledger, event.pid, event.time);
	struct balance *balance;

	if (event.type == EVENT_SIGNAL || event.type == EVENT_EXIT)
		audited_emit_before(merge, &event);
	if (event_birth(&event))
		ledger_begin(&merge->ledger, event_birth(&event))->announced = true;
	if (!held->paired && audit_may_see(&event) &&
	    (balance = ledger_balance(&merge->ledger, &event))) {
		if (balance->audited) {
			balance->audited--;
			return;
		}
		balance->others++;
		balance->last_other = event.time;
	}
	if (event.type == EVENT_EXIT && watched && event.exit.code < 0 && !event.exit.signo)
		event.exit.signo = watched->crash_signal;
	/* Audit logs a kill of a process that is already dying like any other. */
	if (event.type == EVENT_EXIT && event.exit.signo == SIGKILL && event.from != FROM_BPF) {
		oom_kills_count(merge);
		event.exit.near_oom_kill = event.time < merge->oom_until;
	}
	output_emit(merge, &event);
	if (event.type == EVENT_EXIT && watched)
		ledger_end(&merge->ledger, event.pid, event.time);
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
	held->wait = 0;
	event_unref(joined);
}

static struct held *held_new(const struct event *event, uint64_t wait)
{
	return g_memdup2(&(struct held){ event_copy(event), clock_now(), wait },
			 sizeof(struct held));
}

/* Twins pair in order, so those that are already out come first. */
static void audited_add(struct merge *merge, const struct event *event)
{
	struct balance *balance = ledger_balance(&merge->ledger, event);
	bool fuller = merge->other == FROM_BPF ||
		      (merge->other && ledger_find(&merge->ledger, sender_of(event), event->time));
	GList *twin;

	if (balance && balance->others)
		balance->others--;
	else if ((twin = twin_find(&merge->others, event)))
		held_pair(twin->data, event);
	else
		g_queue_push_tail(&merge->audited, held_new(event, fuller ? STACK_LAG : SETTLING));
}

static uint64_t wait_choose(const struct event *event)
{
	if (!audit_may_see(event) || event->from == FROM_BPF)
		return event->type == EVENT_EXIT ? SETTLING : 0;
	/* A sender that was gone before /proc could be asked has only its pid. */
	return event->signal.sender && event->signal.sender->exe ? SETTLING : MERGE_PATIENCE;
}

static void other_add(struct merge *merge, const struct event *event)
{
	/* BPF misses no send, so it owes a twin to each that is already out. ptrace may not. */
	struct balance *owed = event->from == FROM_BPF && audit_may_see(event)
				       ? ledger_balance(&merge->ledger, event)
				       : NULL;

	if (owed && owed->audited) {
		owed->audited--;
		return;
	}

	GList *twin = audit_may_see(event) ? twin_find(&merge->audited, event) : NULL;
	struct held *held = held_new(event, wait_choose(event));
	struct watched *watched = ledger_find(&merge->ledger, event->pid, event->time);

	if (event_birth(event))
		ledger_begin(&merge->ledger, event_birth(event));
	if (event->type == EVENT_EXIT && watched)
		watched->died = event->time;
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
		return event->via == VIA_KERNEL && merge->other;
	return event->from == FROM_PTRACE && strstr(event->blind_spot.remedy ?: "", "ptrace,audit");
}

void merge_add(void *context, const struct event *event)
{
	struct merge *merge = context;
	struct watched *watched = ledger_find(&merge->ledger, event->pid, event->time);

	if (event->from == FROM_PTRACE || event->from == FROM_BPF)
		merge->other = event->from;
	if (event->type == EVENT_BLIND_SPOT && blind_spot_is_covered(merge, event))
		return;
	if (event->from != FROM_AUDIT || (event->type != EVENT_SIGNAL && event->type != EVENT_EXIT))
		other_add(merge, event);
	else if (event->type == EVENT_SIGNAL)
		audited_add(merge, event);
	else if (watched)
		watched->crash_signal = event->exit.signo;
}

/* Whether a death has no signal on record yet. */
static bool death_is_unexplained(const struct merge *merge, const struct event *exit)
{
	const struct watched *watched = ledger_find(&merge->ledger, exit->pid, exit->time);
	int signo = exit->exit.signo;

	return watched && !watched->crash_signal && signal_is_valid(signo) &&
	       !(watched->signals & SIGNAL_BIT(signo));
}

/* A wait counts only if the sources were drained after it. An exit also waits for audit's queue. */
static bool is_due(const struct merge *merge, const struct held *held)
{
	uint64_t wait = held->wait;

	if (held->event->type == EVENT_EXIT && merge->caught_up < held->came)
		wait = MERGE_PATIENCE;
	return !wait || merge->drained >= held->came + wait;
}

static void due_emit(struct merge *merge)
{
	struct held *held;

	while ((held = g_queue_peek_head(&merge->others)) && is_due(merge, held)) {
		other_emit(merge, g_queue_pop_head(&merge->others));
		if (held->event->type == EVENT_EXIT)
			g_queue_push_tail(&merge->unexplained, held);
		else
			held_free(held);
	}
	while ((held = g_queue_peek_head(&merge->audited)) && is_due(merge, held) &&
	       !awaits_turn(merge, held->event)) {
		audited_emit(merge, held->event, UINT64_MAX);
		held_free(g_queue_pop_head(&merge->audited));
	}
	while ((held = g_queue_peek_head(&merge->unexplained)) &&
	       (merge->drained >= held->came + MERGE_PATIENCE ||
		!death_is_unexplained(merge, held->event)))
		held_free(g_queue_pop_head(&merge->unexplained));
}

void merge_tick(struct merge *merge)
{
	due_emit(merge);
	merge->drained = clock_now();
	if (merge->drained >= merge->oom_counted + NS_PER_S)
		oom_kills_count(merge);

	const struct held *next = g_queue_peek_head(&merge->others);

	if (next && next->event->type == EVENT_EXIT && merge->caught_up < next->came &&
	    audit_queue_is_empty())
		merge->caught_up = merge->drained;
}

bool merge_is_holding(const struct merge *merge)
{
	return merge->others.length;
}

bool merge_is_waiting(struct merge *merge)
{
	const struct held *next =
		g_queue_peek_head(&merge->unexplained) ?: g_queue_peek_head(&merge->others);

	/* A busy host never stops sending more, so only what came before the first call counts. */
	merge->ending = merge->ending ?: clock_now();
	return next && next->came < merge->ending;
}

void merge_close(struct merge *merge)
{
	merge->drained = UINT64_MAX;
	due_emit(merge);
	ledger_clear(&merge->ledger);
	g_free(merge);
}
