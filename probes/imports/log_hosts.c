/* Picks one host's lines, and refuses a mixture. */
#include "probes/imports/log_hosts.h"

#include <errno.h>

#define NAMES_MAX 16

/* Syslog leaves off the domain that auditd may give. */
static bool names_agree(const char *one, const char *other)
{
	size_t length = MIN(strlen(one), strlen(other));
	char next = one[length] ?: other[length];

	return !g_ascii_strncasecmp(one, other, length) && (!next || next == '.');
}

bool log_hosts_want(const struct log_hosts *hosts, const char *name)
{
	for (const char *const *wanted = hosts->wanted; wanted && *wanted; wanted++)
		if (names_agree(*wanted, name))
			return true;
	return !hosts->wanted;
}

void log_hosts_meet(struct log_hosts *hosts, const char *name)
{
	hosts->met = hosts->met ?: g_ptr_array_new_with_free_func(g_free);
	/* Unwanted names never take all the room. */
	if (hosts->met->len < (log_hosts_want(hosts, name) ? 2 * NAMES_MAX : NAMES_MAX) &&
	    !g_ptr_array_find_with_equal_func(hosts->met, name, g_str_equal, NULL))
		g_ptr_array_add(hosts->met, g_strdup(name));
}

bool log_hosts_finish(struct log_hosts *hosts, GError **error)
{
	g_autoptr(GPtrArray) met = g_steal_pointer(&hosts->met);
	g_autoptr(GString) list = g_string_new(NULL);
	bool found = false, mixed = false;

	for (guint i = 0; met && i < met->len; i++) {
		g_string_append_printf(list, "%s%s", i ? ", " : "", (char *)met->pdata[i]);
		if (!log_hosts_want(hosts, met->pdata[i]))
			continue;
		found = true;
		for (guint j = 0; j < i; j++)
			mixed |= log_hosts_want(hosts, met->pdata[j]) &&
				 !names_agree(met->pdata[i], met->pdata[j]);
	}
	if (met && hosts->wanted && !found)
		return fail(error, EINVAL,
			    "no signal or death in the logs is from %s; they name %s",
			    hosts->wanted[0], list->str);
	if (mixed && !(hosts->wanted && hosts->wanted[1]))
		return fail(error, EINVAL,
			    "the logs are from several hosts (%s), whose pids can't be compared; "
			    "choose one with sigwatch explain --host NAME",
			    list->str);
	return true;
}

/* The word before `at`, or NULL. */
static const char *word_before(const char *text, const char *at)
{
	if (at == text)
		return NULL;

	const char *space = memrchr(text, ' ', at - 1 - text);

	return space ? space + 1 : text;
}

/* A relay's name in syslog gives way to auditd's own. */
const char *log_record_host(const struct log_line *line, const char *record, bool has_nodes)
{
	const char *word = word_before(line->message, record);
	const char *node = word ? memmem(word, record - word, "node=", strlen("node=")) : NULL;

	if (node)
		return node + strlen("node=");
	return has_nodes && !word && !*line->tag ? HOST_UNNAMED : log_message_host(line);
}

/* Behind a prefix that we don't know, such as grep's file name, the tag is still in the message. */
const char *log_message_host(const struct log_line *line)
{
	const char *tag = *line->tag ? NULL : strstr(line->message, " kernel: ");
	const char *word = tag ? word_before(line->message, tag + 1) : NULL;

	return word && word + strcspn(word, ":] ") == tag ? word : line->host;
}

bool log_has_nodes(GBytes *bytes)
{
	size_t size;
	const char *data = g_bytes_get_data(bytes, &size);

	return size > 5 && (!memcmp(data, "node=", 5) || memmem(data, size, "\nnode=", 6));
}
