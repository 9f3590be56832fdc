/* The page's samples in time, summed over slices that widen until they fit. */
#include "reports/digits.h"
#include "reports/html/data.h"
#include "reports/html/parts.h"

#include <inttypes.h>

/* Up to this many samples keep their own times. */
#define EXACT_MAX 200000
#define SLICES_AT_FIRST 4096

struct cell {
	uint64_t slice;
	uint32_t series;
	uint32_t count;
};

static int cell_compare(gconstpointer left, gconstpointer right)
{
	const struct cell *a = left, *b = right;

	return (a->slice > b->slice) - (a->slice < b->slice)
		       ?: (a->series > b->series) - (a->series < b->series);
}

static void cells_merge(GArray *cells)
{
	struct cell *all = (struct cell *)cells->data;
	unsigned count = 0;

	g_array_sort(cells, cell_compare);
	for (unsigned at = 0; at < cells->len; at++)
		if (count && !cell_compare(&all[count - 1], &all[at]))
			all[count - 1].count += all[at].count;
		else
			all[count++] = all[at];
	g_array_set_size(cells, count);
}

/*
 * Each slice is a list: its step from the slice before, then for each series the step from the
 * series before and, where it has more than one sample, their number negated.
 */
static bool cells_fit(const GArray *cells, uint64_t width, GString *text)
{
	struct cell last = { 0 };

	g_string_printf(text, "{\"width\":%" PRIu64 ",\"lists\":[", width);
	for (unsigned at = 0; at < cells->len && text->len <= BUDGET_SLICES; at++) {
		const struct cell *cell = &g_array_index(cells, struct cell, at);

		if (!at || cell->slice != last.slice) {
			digits_append(g_string_append(text, at ? "],[" : "["),
				      cell->slice - last.slice, 10, 1);
			last.series = 0;
		}
		digits_append(g_string_append(text, ","), cell->series - last.series, 10, 1);
		if (cell->count > 1)
			digits_append(g_string_append(text, ",-"), cell->count, 10, 1);
		last = *cell;
	}
	g_string_append(text, cells->len ? "]]}" : "]}");
	return text->len <= BUDGET_SLICES;
}

char *slices_part(const struct profile *profile, const uint32_t *series_by_bucket, json_t *notes)
{
	const GArray *samples = profile->samples;
	g_autoptr(GArray) cells =
		g_array_sized_new(false, false, sizeof(struct cell), samples->len);
	uint64_t length = (profile_end(profile) - profile_begin(profile)) / NS_PER_US;
	uint64_t width = samples->len > EXACT_MAX ? length / SLICES_AT_FIRST + 1 : 1;
	GString *text = g_string_new(NULL);

	for (unsigned at = 0; at < samples->len; at++) {
		const struct timed_sample *sample =
			&g_array_index(samples, struct timed_sample, at);
		struct cell cell = { data_time(profile, sample->time) / width,
				     series_by_bucket[sample->bucket], 1 };

		g_array_append_val(cells, cell);
	}
	/* This ends: in a single slice, no series takes more room than it has among the stacks. */
	for (cells_merge(cells); !cells_fit(cells, width, text); cells_merge(cells)) {
		width *= 2;
		for (unsigned at = 0; at < cells->len; at++)
			g_array_index(cells, struct cell, at).slice /= 2;
	}
	if (width > 1)
		data_note(notes,
			  "Samples are summed over slices of %s; none is dropped. For finer times, "
			  "make a page of a part, with --last or --since and --until.",
			  figure_time(width * NS_PER_US).text);
	return g_string_free(text, false);
}
