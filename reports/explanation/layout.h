/* The parts of the text form that deaths and findings share. */
#pragma once

#include "reports/explanation/coverage.h"

struct sheet {
	FILE *stream;
	int width;
};

/* A width of 0 is the default. */
struct sheet sheet_of(FILE *stream, unsigned width);

/* Prints `lead`, then the text made printable and wrapped, with later lines indented under it. */
void paragraph_print(struct sheet sheet, const char *lead, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* A line with `mark` at the right margin. Both must be printable. */
void title_print(struct sheet sheet, const char *title, const char *mark);

void chain_print(struct sheet sheet, const struct coverage *coverage, const GArray *chain);

/* Who the culprit is, where that is another process than the subject. */
void culprit_print(struct sheet sheet, const struct coverage *coverage,
		   const struct verdict *verdict, bool with_arguments);
