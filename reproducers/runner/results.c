/* Gathers runs into results, and writes them as JSON. */
#include "reproducers/runner/results.h"

#include "reproducers/catalogue/catalogue.h"

#include <math.h>

/* An outcome that is missing from some runs matters if chance would do that less often. */
#define CHANCE_TOLERATED 0.01

static const char *const status_names[] = { "skip", "pass", "fail" };
static const char *const grade_names[] = { NULL, "right", "weaker", "wrong" };

void matrix_init(struct matrix *matrix, const GPtrArray *reproducers, unsigned columns)
{
	*matrix = (struct matrix){ reproducers->len, columns,
				   g_new0(struct result, reproducers->len * columns) };
	for (unsigned at = 0; at < matrix->rows * columns; at++) {
		const struct reproducer *reproducer = reproducers->pdata[at % matrix->rows];

		matrix->cells[at] = (struct result){ reproducer->name, .tally = json_object() };
	}
}

void matrix_clear(struct matrix *matrix)
{
	for (unsigned at = 0; at < matrix->rows * matrix->columns; at++)
		json_decref(matrix->cells[at].tally);
	g_free(matrix->cells);
}

void matrix_name_kernel(struct matrix *matrix, unsigned column, const char *kernel)
{
	g_autofree char *name = text_printable(kernel);

	/* Two builds of one release need two names. */
	for (unsigned earlier = 0; earlier < column; earlier++) {
		if (g_str_equal(matrix_at(matrix, 0, earlier)->kernel, name)) {
			g_autofree char *taken = name;

			name = g_strdup_printf("%s#%u", taken, column + 1);
		}
	}
	for (unsigned row = 0; row < matrix->rows; row++)
		matrix_at(matrix, row, column)->kernel = string_intern(name);
}

static const char *printable_intern(const char *text)
{
	g_autofree char *printable = text ? text_printable(text) : NULL;

	return string_intern(printable);
}

void result_add(struct result *result, const struct outcome *outcome)
{
	const char *observed = printable_intern(outcome->observed ?: "skipped");
	const struct outcome *worst = &result->worst;

	if (outcome->status != STATUS_SKIP) {
		json_int_t count = json_integer_value(json_object_get(result->tally, observed));

		json_object_set_new(result->tally, observed, json_integer(count + 1));
	}
	if (worst->observed &&
	    (outcome->status < worst->status ||
	     (outcome->status == worst->status && outcome->grade <= worst->grade)))
		return;
	result->worst = (struct outcome){ outcome->status,
					  outcome->grade,
					  observed,
					  string_intern(outcome->detail),
					  string_intern(outcome->log),
					  string_intern(outcome->recording) };
}

static json_int_t tally_total(json_t *tally)
{
	json_int_t total = 0;
	const char *observed;
	json_t *count;

	json_object_foreach (tally, observed, count)
		total += json_integer_value(count);
	return total;
}

const char *tally_text(json_t *tally)
{
	g_autoptr(GString) text = g_string_new(NULL);
	json_int_t total = tally_total(tally);
	const char *observed;
	json_t *count;

	json_object_foreach (tally, observed, count) {
		g_string_append_printf(text, "%s%s", text->len ? ", " : "", observed);
		if (json_object_size(tally) > 1)
			g_string_append_printf(text, " (%lld/%lld)", json_integer_value(count),
					       total);
	}
	return printable_intern(text->str);
}

const char *result_observed(const struct result *result)
{
	return json_object_size(result->tally) ? tally_text(result->tally) : result->worst.observed;
}

bool tallies_differ(json_t *before, json_t *now)
{
	double runs_before = (double)tally_total(before), runs_now = (double)tally_total(now);
	const char *observed;
	json_t *count;

	json_object_foreach (now, observed, count)
		if (!json_object_get(before, observed))
			return true;
	json_object_foreach (before, observed, count) {
		double rate = json_number_value(count) / runs_before;

		if (!json_object_get(now, observed) && pow(1 - rate, runs_now) < CHANCE_TOLERATED)
			return true;
	}
	return false;
}

bool matrix_row_differs(const struct matrix *matrix, unsigned row)
{
	json_t *first = NULL;

	for (unsigned column = 0; column < matrix->columns; column++) {
		json_t *tally = matrix_at(matrix, row, column)->tally;

		if (!json_object_size(tally))
			continue;
		if (first && (tallies_differ(first, tally) || tallies_differ(tally, first)))
			return true;
		first = first ?: tally;
	}
	return false;
}

const char *status_name(enum status status)
{
	return status_names[status];
}

static json_t *result_json(const struct result *result, bool differs)
{
	const struct outcome *worst = &result->worst;

	return json_pack(
		"{ss ss ss ss ss? sO so so so sb so ss?}", "kernel", result->kernel, "name",
		result->name, "status", status_name(worst->status), "observed",
		result_observed(result), "grade", grade_names[worst->grade], "runs", result->tally,
		"detail", text_json(worst->detail), "log", text_json(worst->log), "recording",
		text_json(worst->recording), "differs", differs, "changed",
		result->comparison ? json_boolean(result->comparison == CHANGED) : json_null(),
		"baseline", result->before);
}

json_t *matrix_json(const struct matrix *matrix)
{
	json_t *results = json_array();

	for (unsigned at = 0; at < matrix->rows * matrix->columns; at++)
		json_array_append_new(results,
				      result_json(&matrix->cells[at],
						  matrix_row_differs(matrix, at % matrix->rows)));
	return json_pack("{so}", "results", results);
}

const char *json_text(json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static int name_index(const char *name, const char *const *names, int count)
{
	for (int i = 1; i < count; i++)
		if (!g_strcmp0(name, names[i]))
			return i;
	return 0;
}

struct outcome outcome_from_json(json_t *entry)
{
	return (struct outcome){
		.status = name_index(json_text(entry, "status"), status_names,
				     G_N_ELEMENTS(status_names)),
		.grade = name_index(json_text(entry, "grade"), grade_names,
				    G_N_ELEMENTS(grade_names)),
		.observed = json_text(entry, "observed"),
		.detail = json_text(entry, "detail"),
		.log = json_text(entry, "log"),
		.recording = json_text(entry, "recording"),
	};
}
