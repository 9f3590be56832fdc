/* Undoes what terminals, pagers and editors do to the lines of a log. */
#include "probes/imports/log_lines.h"

#define LINE_MAX_BYTES 65536
#define HEAD_BYTES 128
#define WIDTH_MIN 40
#define SURVEY_LINES 10000

struct text {
	const char *at;
	const char *end;
	char newline;
};

struct piece {
	const char *at;
	size_t length;
};

/* How the log was wrapped, if it was. */
struct wrapping {
	size_t width;
	bool mid_word; /* as a pager does it; else between words, as an editor does */
};

static bool piece_next(struct text *text, struct piece *piece)
{
	if (text->at >= text->end)
		return false;

	const char *end = memchr(text->at, text->newline, text->end - text->at) ?: text->end;

	*piece = (struct piece){ text->at, end - text->at };
	text->at = end < text->end ? end + 1 : end;
	while (piece->length && piece->at[piece->length - 1] == '\r')
		piece->length--;
	return true;
}

static size_t piece_columns(struct piece piece)
{
	return g_utf8_strlen(piece.at, MIN(piece.length, LINE_MAX_BYTES));
}

/* Takes out colour codes, and turns tabs and the spaces of web pages into plain ones. */
static void text_clean(char *text)
{
	char *to = text + strcspn(text, "\x1b\xc2\t");

	for (const char *from = to; *from;) {
		if (from[0] == '\x1b' && from[1] == '[') {
			from += 2 + strspn(from + 2, "0123456789;");
			from += !!*from;
		} else if (*from == '\t' || g_str_has_prefix(from, "\xc2\xa0")) {
			from += *from == '\t' ? 1 : 2;
			*to++ = ' ';
		} else {
			*to++ = *from++;
		}
	}
	*to = '\0';
}

enum piece_kind {
	PIECE_RECORD, /* starts a log line */
	PIECE_NOISE,  /* a separator, a prompt or a blank */
	PIECE_OTHER,  /* may continue the line above */
};

static bool is_prompt(const char *head)
{
	const char *sign = strpbrk(head, "$#");

	if (!sign || (sign[1] && sign[1] != ' '))
		return false;
	return sign == head || (sign[-1] != ' ' && strcspn(head, "@~") < (size_t)(sign - head) &&
				strcspn(head, "=") > (size_t)(sign - head));
}

static enum piece_kind piece_classify(struct piece piece)
{
	char head[HEAD_BYTES];
	size_t length = MIN(piece.length, sizeof(head) - 1);

	memcpy(head, piece.at, length);
	head[length] = '\0';
	text_clean(head);

	const char *start = head + strspn(head, " >");

	if (g_str_has_prefix(start, "type=") || g_str_has_prefix(start, "node=") ||
	    log_line_is_stamped(start))
		return PIECE_RECORD;
	if (!*start || g_str_has_prefix(start, "--") || g_str_has_prefix(start, "time->") ||
	    g_str_has_prefix(start, "```") || is_prompt(start))
		return PIECE_NOISE;

	/* Behind a prefix that we don't know, such as grep's file name. */
	const char *type = strstr(start, "type=");

	return type && strstr(type, "audit(") && type[-1] != ' ' ? PIECE_RECORD : PIECE_OTHER;
}

/* A wrapped piece is at most one word short of the longest; a pager's, at most a trailing space. */
static struct wrapping wrapping_detect(struct text text)
{
	struct wrapping wrapping = { 0 };
	struct piece piece, above = { 0 };
	size_t wrapped = 0, full = 0;

	for (struct text all = text; piece_next(&all, &piece);)
		if (piece.length > wrapping.width && piece_classify(piece) == PIECE_RECORD)
			wrapping.width = MAX(wrapping.width, piece_columns(piece));
	for (int left = SURVEY_LINES; left && piece_next(&text, &piece); above = piece, left--) {
		if (above.length < WIDTH_MIN || piece_classify(piece) != PIECE_OTHER)
			continue;
		wrapped++;
		full += piece_columns(above) + 1 >= wrapping.width;
	}
	wrapping.mid_word = 4 * full >= 3 * wrapped;
	return wrapping;
}

static size_t first_word_length(struct piece piece)
{
	const char *space = memchr(piece.at, ' ', piece.length);

	return space ? (size_t)(space - piece.at) : piece.length;
}

/* What to put between a piece and the one above; NULL if it does not continue that one. */
static const char *joint_between(struct wrapping wrapping, struct piece above, struct piece piece)
{
	size_t columns = piece_columns(above), word = first_word_length(piece);

	if (wrapping.width < WIDTH_MIN || columns + 1 + word < wrapping.width)
		return NULL;
	if (above.at[above.length - 1] == ' ')
		return "";
	if (columns < wrapping.width)
		return " ";
	if (wrapping.mid_word)
		return "";

	/* Even editors break a word that is longer than the line, such as a string in hex. */
	const char *last = memrchr(above.at, ' ', above.length);
	size_t tail = above.at + above.length - (last ? last + 1 : above.at);

	return tail + word > wrapping.width ? "" : " ";
}

/* `less -S` marks where it chopped a line, and the last word may be cut. */
static void line_trim(char *line)
{
	char *end = strchr(line, '\0');

	while (end > line && end[-1] == ' ')
		*--end = '\0';
	if (end > line && end[-1] == '>')
		*(strrchr(line, ' ') ?: end) = '\0';
}

/* A mail program that reflows a paragraph runs its records together. */
static char *next_record(char *line)
{
	char *stamp = strstr(line, " msg=audit(");

	stamp = stamp ? strstr(stamp + 1, " msg=audit(") : NULL;

	char *space = stamp ? memrchr(line, ' ', stamp - line) : NULL;

	if (!space || !g_str_has_prefix(space, " type="))
		return NULL;

	char *node = memrchr(line, ' ', space - line);

	space = node && g_str_has_prefix(node, " node=") ? node : space;
	*space = '\0';
	return space + 1;
}

/* Without the quotation marks or indentation that `first` has too. */
static struct piece margin_remove(struct piece piece, struct piece first)
{
	size_t margin = 0;

	while (margin < first.length && (first.at[margin] == '>' || first.at[margin] == ' '))
		margin++;
	if (margin > piece.length || memcmp(piece.at, first.at, margin) != 0)
		return piece;
	return (struct piece){ piece.at + margin, piece.length - margin };
}

/* Joins `*piece` and those that continue it, and leaves the next in its place. False at the end. */
static bool line_join(struct text *text, struct wrapping wrapping, struct piece *piece,
		      GString *line, bool *joined)
{
	/* A crash leaves a run of zeros in a log, before the next boot's first line. */
	for (; piece->length && !*piece->at; piece->length--)
		piece->at++;

	struct piece first = *piece, above = first;

	g_string_append_len(g_string_truncate(line, 0), first.at,
			    MIN(first.length, LINE_MAX_BYTES));
	for (*joined = false; piece_next(text, piece); above = *piece, *joined = true) {
		if (line->len >= LINE_MAX_BYTES || piece_classify(*piece) != PIECE_OTHER ||
		    piece_classify(first) != PIECE_RECORD)
			return true;

		struct piece rest = margin_remove(*piece, first);
		const char *joint = joint_between(wrapping, above, rest);

		if (!joint)
			return true;
		g_string_append(line, joint);
		g_string_append_len(line, rest.at, MIN(rest.length, LINE_MAX_BYTES));
	}
	return false;
}

static GBytes *utf8_from(GBytes *bytes)
{
	size_t size, converted_size;
	const char *data = g_bytes_get_data(bytes, &size);
	char *converted = NULL;

	if (size >= 3 && !memcmp(data, "\xef\xbb\xbf", 3))
		return g_bytes_new_from_bytes(bytes, 3, size - 3);
	if (size >= 2 && (!memcmp(data, "\xff\xfe", 2) || !memcmp(data, "\xfe\xff", 2)))
		converted = g_convert(data, size, "UTF-8", "UTF-16", NULL, &converted_size, NULL);
	return converted ? g_bytes_new_take(converted, converted_size) : g_bytes_ref(bytes);
}

void log_lines_read(GBytes *bytes, void (*take)(void *context, const char *line), void *context)
{
	g_autoptr(GBytes) utf8 = utf8_from(bytes);
	size_t size;
	const char *data = g_bytes_get_data(utf8, &size) ?: "";
	const char *newline = memchr(data, '\n', size);
	struct text text = { data, data + size, newline ? '\n' : '\r' };
	struct wrapping wrapping = wrapping_detect(text);
	g_autoptr(GString) line = g_string_new(NULL);
	struct piece piece;

	bool joined;

	for (bool more = piece_next(&text, &piece); more;) {
		more = line_join(&text, wrapping, &piece, line, &joined);
		text_clean(line->str);
		for (char *record = line->str, *next; record && *record; record = next) {
			next = joined ? next_record(record) : NULL;
			line_trim(record);
			take(context, record);
		}
	}
}
