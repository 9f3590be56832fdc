/* Loads a saved run, and marks what has changed since. */
#include "reproducers/runner/baseline.h"

#include "core/files.h"

#include <errno.h>

#define BASELINE_SIZE_MAX (16 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool tally_valid(json_t *tally)
{
	const char *observed;
	json_t *count;

	json_object_foreach (tally, observed, count)
		if (json_integer_value(count) < 1 || json_integer_value(count) > REPEAT_MAX)
			return false;
	return json_is_object(tally) && json_object_size(tally) <= REPEAT_MAX;
}

static bool entries_valid(json_t *results)
{
	json_t *entry;
	size_t at;

	json_array_foreach (results, at, entry)
		if (!json_text(entry, "name") || !json_text(entry, "kernel") ||
		    !tally_valid(json_object_get(entry, "runs")))
			return false;
	return json_array_size(results);
}

json_t *baseline_parse(const char *path, GBytes *bytes, GError **error)
{
	json_error_t mistake;
	size_t size;
	const char *text = g_bytes_get_data(bytes, &size) ?: "";
	size_t start = size >= 3 && !memcmp(text, BYTE_ORDER_MARK, 3) ? 3 : 0;

	if (size > BASELINE_SIZE_MAX) {
		fail(error, EFBIG, "%s is not a baseline: it is over 16 MiB", path);
		return NULL;
	}

	g_autoptr(json_t) document = json_loadb(text + start, size - start, 0, &mistake);
	json_t *results = json_object_get(document, "results");

	if (entries_valid(results))
		return json_incref(results);
	fail(error, EINVAL, "%s is not a baseline that --save wrote: %s", path,
	     document ? "it has no complete results" : mistake.text);
	return NULL;
}

json_t *baseline_load(const char *path, GError **error)
{
	g_autoptr(GBytes) bytes = input_load(path, error);

	return bytes ? baseline_parse(path, bytes, error) : NULL;
}

static json_t *tally_find(json_t *baseline, const struct result *result)
{
	json_t *entry, *first = NULL;
	size_t at;

	json_array_foreach (baseline, at, entry) {
		if (!g_str_equal(json_text(entry, "name"), result->name))
			continue;
		if (g_str_equal(json_text(entry, "kernel"), result->kernel))
			return json_object_get(entry, "runs");
		first = first ?: entry;
	}
	return json_object_get(first, "runs");
}

void baseline_compare(json_t *baseline, struct matrix *matrix)
{
	for (unsigned at = 0; at < matrix->rows * matrix->columns; at++) {
		struct result *result = &matrix->cells[at];
		json_t *before = tally_find(baseline, result);

		if (!json_object_size(before))
			continue;
		result->before = tally_text(before);
		if (json_object_size(result->tally))
			result->comparison = tallies_differ(before, result->tally) ? CHANGED : SAME;
	}
}
