/* Safe text, durations and sizes. */
#include "core/text.h"

#include <errno.h>

struct unit {
	const char *suffix;
	double scale;
};

char *text_printable(const char *raw)
{
	const char *plain = raw ?: "?";

	while (g_ascii_isprint(*plain))
		plain++;
	if (!*plain)
		return g_strdup(raw ?: "?");

	g_autofree char *valid = g_utf8_make_valid(raw, -1);
	GString *text = g_string_new(NULL);

	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar letter = g_utf8_get_char(at);
		GUnicodeType type = g_unichar_type(letter);

		if (letter == '\n')
			g_string_append(text, "\\n");
		else if (type == G_UNICODE_CONTROL)
			g_string_append_printf(text, "\\x%02x", letter);
		else if (type == G_UNICODE_FORMAT || type == G_UNICODE_LINE_SEPARATOR ||
			 type == G_UNICODE_PARAGRAPH_SEPARATOR)
			g_string_append_printf(text, "\\u%04x", letter);
		else
			g_string_append_unichar(text, letter);
	}
	return g_string_free(text, false);
}

char *text_command(const char *const *arguments)
{
	static const char plain[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-+=.,:/@%";
	g_autoptr(GString) line = g_string_new(NULL);

	for (const char *const *at = arguments; at && *at; at++) {
		bool bare = **at && !(*at)[strspn(*at, plain)];
		g_autofree char *word = bare ? g_strdup(*at) : g_shell_quote(*at);

		g_string_append_printf(line, "%s%s", at == arguments ? "" : " ", word);
	}
	return text_printable(line->str);
}

json_t *text_json(const char *raw)
{
	if (!raw)
		return json_null();

	g_autofree char *valid = g_utf8_make_valid(raw, -1);
	return json_string_nocheck(valid);
}

json_t *text_list_json(const char *const *list)
{
	json_t *array = list ? json_array() : json_null();

	for (; list && *list; list++)
		json_array_append_new(array, text_json(*list));
	return array;
}

char *text_duration(uint64_t ns)
{
	if (ns < NS_PER_MS)
		return g_strdup_printf("%llu µs", ns / NS_PER_US);
	if (ns < NS_PER_S)
		return g_strdup_printf("%llu ms", ns / NS_PER_MS);
	if (ns < 120 * NS_PER_S)
		return g_strdup_printf("%.1f s", (double)ns / NS_PER_S);
	return g_strdup_printf("%llu min", ns / (60 * NS_PER_S));
}

static bool quantity_parse(const char *text, const struct unit *units, uint64_t *value)
{
	char *suffix;
	double number = g_ascii_strtod(text, &suffix);

	if (suffix == text || !(number >= 0))
		return false;
	suffix += strspn(suffix, " ");
	for (; units->suffix; units++) {
		if (!g_ascii_strcasecmp(suffix, units->suffix) && number * units->scale < 0x1p62) {
			*value = number * units->scale;
			return true;
		}
	}
	return false;
}

bool duration_parse(const char *text, uint64_t *ns, GError **error)
{
	static const struct unit units[] = {
		{ "", 1e9 },   { "us", 1e3 },   { "ms", 1e6 },   { "s", 1e9 },
		{ "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 }, { NULL, 0 },
	};

	return quantity_parse(text, units, ns) ||
	       fail(error, EINVAL, "'%s' is not a duration; write it like 250ms, 10s or 5m", text);
}

bool size_parse(const char *text, uint64_t *bytes, GError **error)
{
	static const struct unit units[] = {
		{ "", 1 },         { "b", 1 },       { "k", 0x1p10 },   { "kb", 0x1p10 },
		{ "kib", 0x1p10 }, { "m", 0x1p20 },  { "mb", 0x1p20 },  { "mib", 0x1p20 },
		{ "g", 0x1p30 },   { "gb", 0x1p30 }, { "gib", 0x1p30 }, { NULL, 0 },
	};

	return quantity_parse(text, units, bytes) ||
	       fail(error, EINVAL, "'%s' is not a size; write it like 512K, 64M or 1G", text);
}
