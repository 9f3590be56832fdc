/* Follows the events that speak of the evidence itself. */
#include "reports/explanation/coverage.h"

#define BLIND_SPOTS_MAX 64
#define BACKENDS_MAX 16
#define GAP_OPEN UINT64_MAX

void coverage_init(struct coverage *coverage)
{
	*coverage = (struct coverage){
		.backends = g_ptr_array_new_with_free_func(g_free),
		.blind_spots = g_ptr_array_new_with_free_func((GDestroyNotify)event_unref),
		.gaps = g_array_new(false, false, sizeof(struct gap)),
	};
}

void coverage_clear(struct coverage *coverage)
{
	g_ptr_array_unref(coverage->backends);
	g_ptr_array_unref(coverage->blind_spots);
	g_array_unref(coverage->gaps);
}

bool coverage_has_backend(const struct coverage *coverage, const char *name)
{
	return g_ptr_array_find_with_equal_func(coverage->backends, name, g_str_equal, NULL);
}

static void add_start(struct coverage *coverage, const struct event *event)
{
	const struct start_event *start = &event->start;
	bool live = event->from == FROM_RECORDER;

	for (const char *const *name = start->backends; name && *name; name++)
		if (coverage->backends->len < BACKENDS_MAX &&
		    !coverage_has_backend(coverage, *name))
			g_ptr_array_add(coverage->backends, g_strdup(*name));
	if (start->wall_time && (!coverage->wall_offset || (live && !coverage->live)))
		coverage->wall_offset = (int64_t)((uint64_t)start->wall_time - event->time) ?: 1;
	coverage->signal_frame_size = start->signal_frame_size ?: coverage->signal_frame_size;
	if (!live)
		return;
	if (!coverage->live)
		coverage->origin = event->time;
	coverage->live = true;
	coverage->recorder = event->pid;
	coverage->launched = start->command;
	coverage->ended = false;
	coverage->depth = start->depth;
}

static void add_gap(struct coverage *coverage, struct gap gap)
{
	if (coverage->gaps->len == GAPS_MAX) {
		struct gap *oldest = &g_array_index(coverage->gaps, struct gap, 0);
		struct gap *next = oldest + 1;

		next->since = MIN(next->since, oldest->since);
		next->until = MAX(next->until, oldest->until);
		next->count += oldest->count;
		next->pid = next->pid == oldest->pid ? next->pid : 0;
		next->damage |= oldest->damage;
		next->signals_only &= oldest->signals_only;
		g_array_remove_index(coverage->gaps, 0);
	}
	g_array_append_val(coverage->gaps, gap);
}

static void add_loss(struct coverage *coverage, const struct event *event)
{
	const struct loss_event *loss = &event->loss;

	if (loss->kind != LOST_EVENTS && loss->kind != LOST_SIGNALS)
		return;
	coverage->lost_events += loss->count;
	add_gap(coverage, (struct gap){ .since = loss->since,
					.until = event->time,
					.pid = event->pid,
					.count = loss->count,
					.signals_only = loss->kind == LOST_SIGNALS });
}

static void add_blind_spot(struct coverage *coverage, const struct event *event)
{
	for (unsigned i = 0; i < coverage->blind_spots->len; i++) {
		const struct event *known = coverage->blind_spots->pdata[i];

		if (!g_strcmp0(known->blind_spot.text, event->blind_spot.text))
			return;
	}
	if (coverage->blind_spots->len < BLIND_SPOTS_MAX)
		g_ptr_array_add(coverage->blind_spots, (void *)event_copy(event));
}

/* Damage reaches from the last event before it to the first new one after it. */
static void close_damage(struct coverage *coverage, const struct event *event)
{
	if (!coverage->gaps->len || event->holder || event->time <= coverage->now)
		return;

	for (int i = coverage->gaps->len - 1; i >= 0; i--) {
		struct gap *gap = &g_array_index(coverage->gaps, struct gap, i);

		if (gap->until != GAP_OPEN)
			break;
		gap->until = event->time;
	}
}

void coverage_add(struct coverage *coverage, const struct event *event)
{
	if (event->type == EVENT_DAMAGE) {
		coverage->damaged = true;
		if (event->from == FROM_RECORDER && !event->damage.cut_short)
			add_gap(coverage, (struct gap){ .since = coverage->now + 1,
							.until = GAP_OPEN,
							.damage = true });
		return;
	}
	close_damage(coverage, event);
	coverage->now = MAX(coverage->now, event->time);
	coverage->finished |= event->type == EVENT_END;
	if (event->type == EVENT_START)
		add_start(coverage, event);
	else if (event->type == EVENT_END && event->from == FROM_RECORDER)
		coverage->ended = true;
	else if (event->type == EVENT_LOSS)
		add_loss(coverage, event);
	else if (event->type == EVENT_BLIND_SPOT)
		add_blind_spot(coverage, event);
}

void coverage_doubt(const struct coverage *coverage, struct verdict *verdict, uint64_t since,
		    bool fatal_only)
{
	uint64_t lost = 0;

	for (unsigned i = 0; i < coverage->gaps->len; i++) {
		const struct gap *gap = &g_array_index(coverage->gaps, struct gap, i);

		if (gap->until < since || gap->since > verdict->time ||
		    (gap->pid && gap->pid != verdict->subject->pid) ||
		    (gap->signals_only && fatal_only))
			continue;
		if (gap->damage)
			verdict_doubt(verdict, "a part of the recording before this death is "
					       "damaged, and may have held another cause");
		else
			lost += MAX(gap->count, 1);
	}
	if (lost)
		verdict_doubt(verdict,
			      "%" PRIu64 " events were lost before this death, and one of them may "
			      "have mattered",
			      lost);
}

const char *coverage_why_unseen(const struct coverage *coverage)
{
	if (coverage->depth != DEPTH_FULL)
		return "light depth does not watch calls; record with --depth full";
	return "it came before the watch began, or from a process that was not watched";
}

static const char *wall_format(const struct coverage *coverage, uint64_t time, const char *format)
{
	uint64_t wall = time + coverage->wall_offset;
	g_autoptr(GDateTime) date = g_date_time_new_from_unix_local(wall / NS_PER_S);

	return date ? phrase_take(g_date_time_format(date, format)) : "?";
}

const char *coverage_clock(const struct coverage *coverage, uint64_t time)
{
	if ((!coverage->live || time < coverage->origin) && coverage->wall_offset)
		return phrase("%s.%03u", wall_format(coverage, time, "%T"),
			      (unsigned)((time + coverage->wall_offset) % NS_PER_S / NS_PER_MS));
	return phrase("%.3f s", (double)(int64_t)(time - coverage->origin) / NS_PER_S);
}

const char *coverage_date(const struct coverage *coverage, uint64_t time)
{
	return coverage->wall_offset ? wall_format(coverage, time, "%F %T %Z") : NULL;
}
