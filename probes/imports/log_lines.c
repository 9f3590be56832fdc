/* Undoes what terminals, pagers and editors do to the lines of a log. */
#include "probes/imports/log_lines.h"

#define LINE_MAX_BYTES 65536
#define HEAD_BYTES 128
#define WIDTH_MIN 40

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

	const char *start = head + strspn(head, " \t>");

	if (g_str_has_prefix(start, "type=") || g_str_has_prefix(start, "node=") ||
	    log_line_is_stamped(start) || (*start == '\x1b' && strchr(start, '[')))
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
	for (; wrapped < 100 && piece_next(&text, &piece); above = piece) {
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

/* Takes out colour codes, and turns the spaces of web pages and the journal into plain ones. */
static void line_clean(GString *line)
{
	char *to = line->str + strcspn(line->str, "\x1b\xc2\t");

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
	while (to > line->str && to[-1] == ' ')
		to--;
	*to = '\0';
	/* `less -S` marks where it chopped a line, and the last word may be cut. */
	if (to > line->str && to[-1] == '>')
		*(strrchr(line->str, ' ') ?: to) = '\0';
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

size_t log_lines_read(GBytes *bytes, void (*take)(void *context, const char *line), void *context)
{
	g_autoptr(GBytes) utf8 = utf8_from(bytes);
	size_t size, cut = 0;
	const char *data = g_bytes_get_data(utf8, &size) ?: "";
	const char *newline = memchr(data, '\n', size);
	struct text text = { data, data + size, newline ? '\n' : '\r' };
	struct wrapping wrapping = wrapping_detect(text);
	g_autoptr(GString) line = g_string_new(NULL);
	struct piece piece;

	for (bool more = piece_next(&text, &piece); more;) {
		bool record = piece_classify(piece) == PIECE_RECORD;
		const char *joint = "";

		g_string_truncate(line, 0);
		while (joint) {
			struct piece above = piece;

			g_string_append(line, joint);
			/* A crash leaves a run of zeros in a log, before the next boot's first
			 * line. */
			for (; piece.length && !*piece.at; piece.length--)
				piece.at++;
			g_string_append_len(line, piece.at, MIN(piece.length, LINE_MAX_BYTES));
			more = piece_next(&text, &piece);
			joint = more && record && line->len < LINE_MAX_BYTES &&
						piece_classify(piece) == PIECE_OTHER
					? joint_between(wrapping, above, piece)
					: NULL;
		}
		cut += line->len >= LINE_MAX_BYTES;
		line_clean(line);
		take(context, line->str);
	}
	return cut;
}
