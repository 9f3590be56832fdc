/* Text from a target or a user, made safe to show; and quantities as people write them. */
#pragma once

#include "core/base.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Every `char *` returned here is the caller's to g_free. */

/* Valid UTF-8 on one line, with control and direction characters escaped. NULL gives "?". */
char *text_printable(const char *raw);

/* A command line as a shell would take it, printable. */
char *text_command(const char *const *arguments);

/* A JSON string from any bytes, or JSON null for NULL. */
json_t *text_json(const char *raw);

/* A JSON array of such strings, or JSON null for NULL. */
json_t *text_list_json(const char *const *list);

/* "3 ms", "1.5 s". */
char *text_duration(uint64_t ns);

/* Reads "250ms", "1.5s", "2m", "1h" or a bare number of seconds. */
bool duration_parse(const char *text, uint64_t *ns, GError **error);

/* Reads "512K", "64M", "1G" (powers of 1024, with or without "B" or "iB") or a bare number. */
bool size_parse(const char *text, uint64_t *bytes, GError **error);
