/* Holds records back until nothing earlier can follow them. */
#include "probes/imports/perf_order.h"

/* Past these the older half goes, so that a file without rounds can't take all memory. */
#define HELD_MAX (1 << 20)
#define COPIED_BYTES_MAX (256UL << 20)

struct held {
	uint64_t time;
	const struct perf_file_event *event;
	const struct perf_event_header *header;
	bool copied;
};

struct perf_order {
	perf_record_reader *reader;
	void *context;
	GArray *held;
	size_t copied_bytes;
	uint64_t latest;
	uint64_t settled; /* `latest` as the last round ended */
	guint sort_at;    /* how many must be held before a round is worth a sort */
};

struct perf_order *perf_order_new(perf_record_reader *reader, void *context)
{
	struct perf_order *order = g_new0(struct perf_order, 1);

	order->reader = reader;
	order->context = context;
	order->held = g_array_new(false, false, sizeof(struct held));
	return order;
}

static int held_compare(const void *left, const void *right)
{
	const struct held *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time);
}

static void held_release(struct perf_order *order, uint64_t until, guint most)
{
	guint count = 0;

	g_array_sort(order->held, held_compare); /* which is stable */
	for (; count < most; count++) {
		const struct held *held = &g_array_index(order->held, struct held, count);

		if (held->time > until)
			break;
		order->reader(order->context, held->event, held->header);
		if (held->copied) {
			order->copied_bytes -= held->header->size;
			g_free((void *)held->header);
		}
	}
	if (count)
		g_array_remove_range(order->held, 0, count);
}

void perf_order_add(struct perf_order *order, const struct perf_file_event *event,
		    const struct perf_event_header *header, bool lasting)
{
	struct held held = { perf_record_time(&event->attr, header), event, header, !lasting };

	if (held.copied) {
		held.header = g_memdup2(header, header->size);
		order->copied_bytes += header->size;
	}
	order->latest = MAX(order->latest, held.time);
	g_array_append_val(order->held, held);
	if (order->held->len > HELD_MAX || order->copied_bytes > COPIED_BYTES_MAX)
		held_release(order, UINT64_MAX, order->held->len / 2);
}

/* A ring that perf read early in a round may yield earlier records in the next, but not after. */
void perf_order_end_round(struct perf_order *order)
{
	if (order->held->len >= order->sort_at) {
		held_release(order, order->settled, order->held->len);
		order->sort_at = order->held->len + order->held->len / 2;
	}
	order->settled = order->latest;
}

void perf_order_flush(struct perf_order *order)
{
	held_release(order, UINT64_MAX, order->held->len);
}

void perf_order_close(struct perf_order *order)
{
	perf_order_flush(order);
	g_array_unref(order->held);
	g_free(order);
}
