/* Paragraphs and tables that fit a terminal. All text given here may be raw. */
#pragma once

#include "core/base.h"

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_BAD,
	STYLE_GOOD,
};

struct terminal {
	FILE *stream;
	unsigned width; /* in cells */
	bool colour;
};

/* Width is $COLUMNS, else the terminal's, else unlimited. Colour needs a terminal, no $NO_COLOR. */
struct terminal terminal_of(FILE *stream);

/* One paragraph, folded at spaces; continued lines keep its indentation. */
void terminal_say(const struct terminal *terminal, enum style style, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Says how many of `count` rows a limit has left out, if any. */
void terminal_say_rest(const struct terminal *terminal, unsigned count, unsigned limit);

/* A row has figures, aligned right, then a name and a place, which are shortened to fit. */
struct table;

/* In all three, `figures` is a list separated by tabs, and `place` may be NULL. */
struct table *table_new(const char *figures, const char *name, const char *place);
void table_add(struct table *table, enum style style, const char *figures, const char *name,
	       const char *place);

/* Prints and frees it. */
void table_print(struct table *table, const struct terminal *terminal);

struct figure {
	char text[32];
};

/* "1,234,567", "12.3%" and "1.25 s". The text lasts until the end of the statement. */
struct figure figure_count(uint64_t count);
struct figure figure_share(uint64_t part, uint64_t whole);
struct figure figure_time(double ns);
