/* Prints results as a table and as TAP. */
#include "reproducers/runner/table.h"

#define HEADING "reproducer"

static char *cell_text(const struct result *result)
{
	const char *mark = result->comparison == CHANGED         ? "CHANGED: "
			   : result->worst.status == STATUS_FAIL ? "FAIL: "
								 : "";

	return g_strconcat(mark, result_observed(result), NULL);
}

static int column_width(const struct matrix *matrix, unsigned column)
{
	size_t width = strlen(matrix_at(matrix, 0, column)->kernel);

	/* The last needs no padding. */
	if (column + 1 == matrix->columns)
		return 0;
	for (unsigned row = 0; row < matrix->rows; row++) {
		g_autofree char *text = cell_text(matrix_at(matrix, row, column));

		width = MAX(width, strlen(text));
	}
	return (int)width;
}

static void rows_print(const struct matrix *matrix, FILE *stream)
{
	int *widths = g_newa(int, matrix->columns);
	int name_width = strlen(HEADING);

	for (unsigned row = 0; row < matrix->rows; row++)
		name_width = MAX(name_width, (int)strlen(matrix_at(matrix, row, 0)->name));
	fprintf(stream, "  %-*s", name_width, HEADING);
	for (unsigned column = 0; column < matrix->columns; column++) {
		widths[column] = column_width(matrix, column);
		fprintf(stream, "  %-*s", widths[column], matrix_at(matrix, 0, column)->kernel);
	}
	for (unsigned row = 0; row < matrix->rows; row++) {
		fprintf(stream, "\n%c %-*s", matrix_row_differs(matrix, row) ? '*' : ' ',
			name_width, matrix_at(matrix, row, 0)->name);
		for (unsigned column = 0; column < matrix->columns; column++) {
			g_autofree char *text = cell_text(matrix_at(matrix, row, column));

			fprintf(stream, "  %-*s", widths[column], text);
		}
	}
	fputc('\n', stream);
}

static void lines_print(const char *prefix, const char *text, FILE *stream)
{
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);

	for (char **line = lines; *line; line++) {
		g_autofree char *printable = text_printable(*line);

		if (*printable)
			fprintf(stream, "%s%s\n", prefix, printable);
	}
}

static void notes_print(const struct result *result, const char *indent, FILE *stream)
{
	g_autofree char *quoted = g_strconcat(indent, "| ", NULL);

	if (result->comparison == CHANGED)
		fprintf(stream, "%sthe baseline has: %s\n", indent, result->before);
	lines_print(indent, result->worst.detail, stream);
	lines_print(quoted, result->worst.log, stream);
	if (result->worst.recording) {
		g_autofree char *line = g_strconcat("recording: ", result->worst.recording, NULL);

		lines_print(indent, line, stream);
	}
}

static bool needs_notes(const struct result *result)
{
	return result->worst.status != STATUS_PASS || result->comparison == CHANGED;
}

/* A kernel that does not boot gives every reproducer the same notes. Strings here are interned. */
static bool notes_repeat(const struct result *earlier, const struct result *result)
{
	return needs_notes(earlier) && earlier->kernel == result->kernel &&
	       result->comparison != CHANGED && earlier->comparison != CHANGED &&
	       !memcmp(&earlier->worst, &result->worst, sizeof(result->worst));
}

static void details_print(const struct matrix *matrix, FILE *stream)
{
	unsigned count = matrix->rows * matrix->columns;

	for (unsigned at = 0; at < count; at++) {
		const struct result *result = &matrix->cells[at];
		unsigned more = 0;

		if (!needs_notes(result))
			continue;
		while (at + 1 < count && notes_repeat(result, &matrix->cells[at + 1]))
			at++, more++;
		fprintf(stream, "\n%s", result->name);
		if (more)
			fprintf(stream, " and the next %u", more);
		fprintf(stream, " on %s: %s\n", result->kernel, result_observed(result));
		notes_print(result, "    ", stream);
	}
}

static void summary_print(const struct matrix *matrix, FILE *stream)
{
	unsigned statuses[STATUS_FAIL + 1] = { 0 }, comparisons[CHANGED + 1] = { 0 };
	unsigned weaker = 0, differing = 0;

	for (unsigned at = 0; at < matrix->rows * matrix->columns; at++) {
		const struct result *result = &matrix->cells[at];

		statuses[result->worst.status]++;
		comparisons[result->comparison]++;
		weaker +=
			result->worst.status == STATUS_PASS && result->worst.grade == GRADE_WEAKER;
		differing += at < matrix->rows && matrix_row_differs(matrix, at);
	}
	fprintf(stream, "\n%u passed", statuses[STATUS_PASS]);
	if (weaker)
		fprintf(stream, " (%u with the weaker verdict that this back end allows)", weaker);
	fprintf(stream, ", %u failed, %u skipped.\n", statuses[STATUS_FAIL], statuses[STATUS_SKIP]);
	if (matrix->columns > 1)
		fprintf(stream, "The kernels differ in %u of %u (*).\n", differing, matrix->rows);
	if (comparisons[SAME] || comparisons[CHANGED])
		fprintf(stream, "Against the baseline: %u changed, %u the same, %u not compared.\n",
			comparisons[CHANGED], comparisons[SAME], comparisons[NOT_COMPARED]);
}

void matrix_print(const struct matrix *matrix, FILE *stream)
{
	rows_print(matrix, stream);
	details_print(matrix, stream);
	summary_print(matrix, stream);
}

void matrix_print_tap(const struct matrix *matrix, FILE *stream)
{
	unsigned count = matrix->rows * matrix->columns;

	fprintf(stream, "TAP version 13\n1..%u\n", count);
	for (unsigned at = 0; at < count; at++) {
		const struct result *result = &matrix->cells[at];
		bool failed = result->comparison ? result->comparison == CHANGED
						 : result->worst.status == STATUS_FAIL;
		g_autoptr(GString) title = g_string_new(NULL);

		g_string_printf(title, "%s on %s: %s", result->name, result->kernel,
				result_observed(result));
		g_string_replace(title, "#", "\\#", 0);
		fprintf(stream, "%s %u - %s%s\n", failed ? "not ok" : "ok", at + 1, title->str,
			result->worst.status == STATUS_SKIP ? " # SKIP" : "");
		if (matrix_row_differs(matrix, at % matrix->rows))
			fputs("# differs between kernels\n", stream);
		if (needs_notes(result))
			notes_print(result, "# ", stream);
	}
}
