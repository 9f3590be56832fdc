/* Feeds address spaces from a dummy perf event on each CPU. */
#include "probes/perf/mappings.h"

#include "probes/perf/open.h"
#include "probes/perf/record.h"
#include "probes/perf/rings.h"

/* A program's start and end take about 1 KiB: a second of a CPU that does nothing else. */
#define RING_SIZE (1UL << 20)

struct mapping_feed {
	struct spaces *spaces;
	struct perf_event_attr attr;
	struct rings *rings;
	uint64_t lost;
};

struct mapping_feed *mapping_feed_open(struct spaces *spaces, GError **error)
{
	struct mapping_feed *feed = g_new0(struct mapping_feed, 1);

	/*
	 * No build ids: the kernel would parse one for every mapping on the host, and would then
	 * mislabel the records of other profilers.
	 */
	feed->spaces = spaces;
	feed->attr = perf_attr_idle();
	feed->attr.config = PERF_COUNT_SW_DUMMY;
	feed->attr.disabled = 0;
	perf_attr_track(&feed->attr);
	feed->rings = rings_open(&feed->attr, -1, RING_SIZE, error);
	if (!feed->rings)
		g_clear_pointer(&feed, g_free);
	return feed;
}

static void record_apply(void *context, size_t ring, const struct perf_event_header *header)
{
	struct mapping_feed *feed = context;
	struct perf_record record;

	if (!perf_record_decode(&feed->attr, header, &record))
		return;
	if (record.type == PERF_RECORD_LOST) {
		feed->lost += record.lost;
	} else if (record.type == PERF_RECORD_FORK) {
		if (record.pid != record.parent.pid && spaces_has(feed->spaces, record.parent.pid))
			spaces_fork(feed->spaces, record.parent.pid, record.pid);
	} else if (record.type == PERF_RECORD_COMM) {
		if (record.comm.exec && spaces_has(feed->spaces, record.pid))
			spaces_exec(feed->spaces, record.pid);
	} else if (record.type == PERF_RECORD_MMAP) {
		if (spaces_has(feed->spaces, record.pid))
			spaces_map(feed->spaces, record.pid, &record.map.mapping);
	}
}

uint64_t mapping_feed_advance(struct mapping_feed *feed, uint64_t time)
{
	feed->lost = 0;
	rings_read(feed->rings, &feed->attr, time, record_apply, feed);
	return feed->lost;
}

void mapping_feed_close(struct mapping_feed *feed)
{
	if (feed)
		rings_close(feed->rings);
	g_free(feed);
}
