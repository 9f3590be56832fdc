/* Keeps the merge's memory, within bounds. */
#include "sigwatch/watch/merge_ledger.h"

/* How long after a send or an exit audit may still have something to say about it. */
#define MEMORY (5 * NS_PER_S)

/* For each process, so that a stream of one-off senders takes bounded memory. */
#define BALANCES_MAX 256

static void watched_free(void *data)
{
	struct watched *watched = data;

	g_array_unref(watched->balances);
	g_free(watched);
}

void ledger_init(struct ledger *ledger)
{
	*ledger = (struct ledger){ g_hash_table_new_full(NULL, NULL, NULL, watched_free) };
}

void ledger_clear(struct ledger *ledger)
{
	g_hash_table_unref(ledger->watched);
	g_queue_clear(&ledger->ended);
}

struct watched *ledger_find(const struct ledger *ledger, pid_t pid, uint64_t time)
{
	struct watched *watched = g_hash_table_lookup(ledger->watched, GINT_TO_POINTER(pid));

	return watched && (!watched->ended || time <= watched->ended) ? watched : NULL;
}

struct watched *ledger_begin(struct ledger *ledger, pid_t pid)
{
	struct watched *watched = ledger_find(ledger, pid, UINT64_MAX);

	if (!watched) {
		watched = g_new(struct watched, 1);
		*watched = (struct watched){ .balances = g_array_new(false, true,
								     sizeof(struct balance)) };
		g_hash_table_insert(ledger->watched, GINT_TO_POINTER(pid), watched);
	}
	return watched;
}

void ledger_end(struct ledger *ledger, pid_t pid, uint64_t time)
{
	ledger_begin(ledger, pid)->ended = time;
	g_queue_push_tail(&ledger->ended, GINT_TO_POINTER(pid));
	for (;; g_queue_pop_head(&ledger->ended)) {
		void *oldest = g_queue_peek_head(&ledger->ended);
		const struct watched *watched = g_hash_table_lookup(ledger->watched, oldest);

		if (!ledger->ended.length ||
		    (watched && watched->ended && watched->ended + MEMORY > time))
			return;
		if (watched && watched->ended)
			g_hash_table_remove(ledger->watched, oldest);
	}
}

/* It is kept with the receiver or, for a send to an outsider, with the sender. */
struct balance *ledger_balance(const struct ledger *ledger, const struct event *signal)
{
	struct watched *receiver = ledger_find(ledger, signal->pid, signal->time);
	struct watched *keeper = receiver ?: ledger_find(ledger, sender_of(signal), signal->time);
	struct balance fresh = { receiver ? sender_of(signal) : -signal->pid,
				 signal->signal.signo };

	if (!keeper)
		return NULL;
	for (guint i = keeper->balances->len; i--;) {
		struct balance *balance = &g_array_index(keeper->balances, struct balance, i);

		if (signal->time > balance->last_other + MEMORY)
			balance->others = 0;
		if (balance->peer == fresh.peer && balance->signo == fresh.signo)
			return balance;
		if (!balance->others && !balance->audited)
			g_array_remove_index(keeper->balances, i);
	}
	if (keeper->balances->len == BALANCES_MAX)
		g_array_remove_index(keeper->balances, 0);
	g_array_append_val(keeper->balances, fresh);
	return &g_array_index(keeper->balances, struct balance, keeper->balances->len - 1);
}
