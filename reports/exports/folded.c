/* Folded stacks: "main;work;leaf 12", one line for each path. */
#include "reports/exports/report.h"

#include <inttypes.h>

struct line {
	uint64_t count;
	guint hash;
	uint32_t depth;
	uint32_t labels[]; /* from the root */
};

static guint line_hash(gconstpointer line)
{
	return ((const struct line *)line)->hash;
}

static gboolean line_equal(gconstpointer left, gconstpointer right)
{
	const struct line *a = left, *b = right;

	return a->depth == b->depth && !memcmp(a->labels, b->labels, a->depth * sizeof(*a->labels));
}

/* For each function by number, the number of its name as the format can hold it. */
static uint32_t *labels_make(const struct tally *tally, struct costs *labels)
{
	uint32_t *by_function = g_new(uint32_t, tally->functions.all->len);

	for (unsigned at = 0; at < tally->functions.all->len; at++) {
		const struct cost *function = tally->functions.all->pdata[at];
		g_autofree char *name = g_strstrip(text_printable(function->name));

		by_function[at] =
			costs_find(labels, *name ? g_strdelimit(name, ";", ':') : "?", NULL)
				->number;
	}
	return by_function;
}

/* Stacks that differ only in thread, address or module make one line. */
static GPtrArray *lines_gather(struct profile *profile, const uint32_t *labels, struct arena *arena)
{
	g_autoptr(GHashTable) known = g_hash_table_new(line_hash, line_equal);
	GPtrArray *lines = g_ptr_array_new();

	for (unsigned at = 0; at < profile->buckets->len; at++) {
		const struct bucket *bucket = profile_bucket(profile, at);
		uint32_t depth = bucket->stack->depth;
		struct line *line =
			arena_take(arena, sizeof(*line) + depth * sizeof(*line->labels));

		*line = (struct line){ .count = bucket->count, .depth = depth };
		for (uint32_t step = 0; step < depth; step++) {
			const struct frame *frame = bucket->stack->frames[depth - 1 - step];

			line->labels[step] = labels[tally_function(&profile->tally, frame)->number];
			line->hash = line->hash * 1000003 + line->labels[step] + 1;
		}

		struct line *same = g_hash_table_lookup(known, line);

		if (same) {
			same->count += line->count;
		} else {
			g_hash_table_add(known, line);
			g_ptr_array_add(lines, line);
		}
	}
	return lines;
}

static void line_print(const struct line *line, const struct costs *labels, FILE *stream)
{
	for (uint32_t step = 0; step < line->depth; step++) {
		fputs_unlocked(((const struct cost *)labels->all->pdata[line->labels[step]])->name,
			       stream);
		fputc_unlocked(step + 1 < line->depth ? ';' : ' ', stream);
	}
	fprintf(stream, "%" PRIu64 "\n", line->count);
}

static bool folded_write(const struct report *report, GError **error)
{
	struct arena arena = { 0 };
	struct costs labels;

	costs_init(&labels);

	uint32_t *by_function = labels_make(&report->profile->tally, &labels);
	g_autoptr(GPtrArray) lines = lines_gather(report->profile, by_function, &arena);

	for (unsigned at = 0; at < lines->len; at++)
		line_print(lines->pdata[at], &labels, report->stream);
	g_free(by_function);
	arena_clear(&arena);
	costs_clear(&labels);
	return true;
}

const struct format folded_format = { "folded", ".folded", .no_verdict = true,
				      .write = folded_write };
