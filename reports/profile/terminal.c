/* Measures, folds, shortens and colours text for a terminal. */
#include "reports/profile/terminal.h"

#include "core/text.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define WIDTH_MIN 20
#define WIDTH_UNLIMITED 1000000
#define FIGURES_MAX 8
#define GAP 2
/* Longer names push their own row's place aside, not every row's. */
#define NAME_COLUMN_MAX 72
#define NAME_COLUMN_MIN 20

struct row {
	enum style style;
	char **figures;
	char *name;
	char *place;
};

struct table {
	GArray *rows;
	unsigned figure_widths[FIGURES_MAX];
	unsigned name_width;
	unsigned place_width;
};

struct terminal terminal_of(FILE *stream)
{
	const char *refusal = getenv("NO_COLOR");
	bool interactive = isatty(fileno(stream));
	struct winsize size = { 0 };
	guint64 width = 0;

	if (!g_ascii_string_to_unsigned(getenv("COLUMNS") ?: "", 10, 1, WIDTH_UNLIMITED, &width,
					NULL) &&
	    interactive)
		width = !ioctl(fileno(stream), TIOCGWINSZ, &size) && size.ws_col ? size.ws_col : 80;
	return (struct terminal){
		.stream = stream,
		.width = width ? MAX(width, WIDTH_MIN) : WIDTH_UNLIMITED,
		.colour = interactive && !(refusal && *refusal) &&
			  g_strcmp0(getenv("TERM"), "dumb") != 0,
	};
}

static unsigned letter_width(const char *at)
{
	gunichar letter = g_utf8_get_char(at);

	return g_unichar_iszerowidth(letter) ? 0 : g_unichar_iswide(letter) ? 2 : 1;
}

static unsigned text_width(const char *text)
{
	unsigned width = 0;

	for (; *text; text = g_utf8_next_char(text))
		width += letter_width(text);
	return width;
}

/* The end of the longest start of `text` that fits. */
static const char *text_fit(const char *text, unsigned width)
{
	for (; *text && letter_width(text) <= width; text = g_utf8_next_char(text))
		width -= letter_width(text);
	return text;
}

static void styled_write(const struct terminal *terminal, enum style style, const char *text,
			 size_t size)
{
	static const char *const codes[] = {
		[STYLE_STRONG] = "1",
		[STYLE_FAINT] = "2",
		[STYLE_BAD] = "31",
		[STYLE_GOOD] = "32",
	};

	if (terminal->colour && style != STYLE_PLAIN)
		fprintf(terminal->stream, "\033[%sm%.*s\033[0m", codes[style], (int)size, text);
	else
		fwrite(text, 1, size, terminal->stream);
}

void terminal_say(const struct terminal *terminal, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *raw = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_autofree char *text = text_printable(raw);
	unsigned margin = MIN(strspn(text, " "), terminal->width / 2);
	unsigned indent = 0;
	const char *at = text;

	do {
		const char *end = text_fit(at, terminal->width - indent);
		const char *word = at + strspn(at, " ");
		const char *space = *end && end > word ? memrchr(word, ' ', end - word + 1) : NULL;

		end = space ?: end;
		while (end > word && end[-1] == ' ')
			end--;
		fprintf(terminal->stream, "%*s", indent, "");
		styled_write(terminal, style, at, end - at);
		fputc('\n', terminal->stream);
		at = end + strspn(end, " ");
		indent = margin ? margin + GAP : 0;
	} while (*at);
}

void terminal_say_rest(const struct terminal *terminal, unsigned count, unsigned limit)
{
	if (count > limit)
		terminal_say(terminal, STYLE_FAINT, "and %s more; --limit 0 shows all",
			     figure_count(count - limit).text);
}

struct table *table_new(const char *figures, const char *name, const char *place)
{
	struct table *table = g_new0(struct table, 1);

	table->rows = g_array_new(false, false, sizeof(struct row));
	table_add(table, STYLE_STRONG, figures, name, place);
	return table;
}

void table_add(struct table *table, enum style style, const char *figures, const char *name,
	       const char *place)
{
	struct row row = { style, g_strsplit(figures, "\t", FIGURES_MAX), text_printable(name),
			   text_printable(place ?: "") };

	for (unsigned at = 0; row.figures[at]; at++)
		table->figure_widths[at] =
			MAX(table->figure_widths[at], text_width(row.figures[at]));
	table->name_width = MAX(table->name_width, text_width(row.name));
	table->place_width = MAX(table->place_width, text_width(row.place));
	g_array_append_val(table->rows, row);
}

/* Keeps the offset of "libfoo.so+0x1a2b". Returns the width of what it appended. */
static unsigned shortened_append(GString *line, const char *text, unsigned width)
{
	const char *offset = g_strrstr(text, "+0x");
	const char *tail = offset && text_width(offset) < width ? offset : "";
	size_t start = line->len;

	if (text_width(text) <= width)
		g_string_append(line, text);
	else if (width)
		g_string_append_printf(line, "%.*s…%s",
				       (int)(text_fit(text, width - 1 - text_width(tail)) - text),
				       text, tail);
	return text_width(line->str + start);
}

static void row_print(const struct table *table, const struct row *row,
		      const struct terminal *terminal)
{
	g_autoptr(GString) line = g_string_new(NULL);

	for (unsigned at = 0; row->figures[at]; at++)
		g_string_append_printf(line, "%*s%s%*s",
				       table->figure_widths[at] - text_width(row->figures[at]), "",
				       row->figures[at], GAP, "");

	/* The name comes first: the place gets at most a third, unless the names leave more. */
	int room = MAX((int)terminal->width - (int)text_width(line->str), 0);
	int spare = MAX(room - (int)table->name_width - GAP, room / 3);
	int place_room = MIN((int)table->place_width, spare);

	if (room - place_room - GAP < MIN(NAME_COLUMN_MIN, (int)table->name_width))
		place_room = 0;

	unsigned name_room = place_room ? room - place_room - GAP : room;
	unsigned used = shortened_append(line, row->name, name_room);
	unsigned column = MIN(MIN(table->name_width, name_room), NAME_COLUMN_MAX);

	styled_write(terminal, row->style, line->str,
		     text_fit(line->str, terminal->width) - line->str);
	if (place_room && *row->place) {
		g_string_printf(line, "%*s", MAX(column, used) - used + GAP, "");
		shortened_append(line, row->place, place_room);
		styled_write(terminal, row->style == STYLE_STRONG ? STYLE_STRONG : STYLE_FAINT,
			     line->str, line->len);
	}
	fputc('\n', terminal->stream);
}

void table_print(struct table *table, const struct terminal *terminal)
{
	for (unsigned at = 0; at < table->rows->len; at++) {
		struct row *row = &g_array_index(table->rows, struct row, at);

		row_print(table, row, terminal);
		g_strfreev(row->figures);
		g_free(row->name);
		g_free(row->place);
	}
	g_array_unref(table->rows);
	g_free(table);
}

struct figure figure_count(uint64_t count)
{
	struct figure figure = { "" };
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	char *end = figure.text;

	for (int at = 0; at < length; at++) {
		if (at && (length - at) % 3 == 0)
			*end++ = ',';
		*end++ = digits[at];
	}
	return figure;
}

struct figure figure_share(uint64_t part, uint64_t whole)
{
	struct figure figure;
	double share = whole ? 100.0 * part / whole : 0;

	if (part && share < 0.05)
		return (struct figure){ "<0.1%" };
	snprintf(figure.text, sizeof(figure.text), "%.1f%%", share);
	return figure;
}

struct figure figure_time(double ns)
{
	struct figure figure;
	bool seconds = ns >= 0.9995 * NS_PER_S;
	double value = ns / (seconds ? NS_PER_S : NS_PER_MS);
	int decimals = !value || value >= 100 ? 0 : seconds && value < 10 ? 2 : 1;

	snprintf(figure.text, sizeof(figure.text), "%.*f %s", decimals, value,
		 seconds ? "s" : "ms");
	return figure;
}
