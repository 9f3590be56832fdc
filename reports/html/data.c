/* Text, times and JSON as the page holds them. */
#include "reports/html/data.h"

json_t *data_text(const char *raw, long limit)
{
	if (!raw)
		return json_null();

	g_autofree char *text = text_printable(raw);

	if (g_utf8_strlen(text, -1) <= limit)
		return json_string(text);
	*g_utf8_offset_to_pointer(text, limit) = '\0';
	return json_sprintf("%s…", text);
}

uint64_t data_time(const struct profile *profile, uint64_t time)
{
	return time > profile->origin.time ? (time - profile->origin.time) / NS_PER_US : 0;
}

void data_note(json_t *notes, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	json_array_append_new(notes, json_vsprintf(format, arguments));
	va_end(arguments);
}

static int escaped_append(const char *bytes, size_t size, void *text)
{
	for (size_t at = 0; at < size; at++)
		if (bytes[at] == '<')
			g_string_append(text, "\\u003c");
		else
			g_string_append_c(text, bytes[at]);
	return 0;
}

char *data_dump(const json_t *value)
{
	GString *text = g_string_new(NULL);

	json_dump_callback(value, escaped_append, text, JSON_COMPACT | JSON_ENCODE_ANY);
	return g_string_free(text, false);
}

size_t data_size(const json_t *value)
{
	g_autofree char *text = data_dump(value);

	return strlen(text);
}
