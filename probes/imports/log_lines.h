/* The lines of a log as they were written, however it was saved or pasted since. */
#pragma once

#include "core/base.h"

struct log_line {
	const char *message; /* after the dates, the host and the tag */
	char tag[32];        /* syslog's "kernel" or "audit", without its pid; or "" */
	const char *host;    /* the word before the tag, up to a space; or NULL */
	bool has_uptime;
	uint64_t uptime;
	uint64_t date; /* nanoseconds since 1970, or 0 */
	bool zoned;    /* the date needed no assumption about its zone or year */
};

/* Calls `take` for each line, rejoined if a pager or an editor wrapped it, and without colours. */
void log_lines_read(GBytes *bytes, void (*take)(void *context, const char *line), void *context);

/* Splits off the prefixes of dmesg, syslog and the journal. */
void log_line_parse(const char *text, struct log_line *line);

/* Whether the text starts with such a prefix. */
bool log_line_is_stamped(const char *text);

enum date_order {
	ORDER_ANY,     /* no date so far depends on it */
	ORDER_ASSUMED, /* month first, though the dates could be read either way */
	ORDER_MONTH_FIRST,
	ORDER_DAY_FIRST,
};

/*
 * Reads the "01/02/27 16:07:08.404" of `ausearch -i`, in the local zone, and returns what follows;
 * or NULL. Updates `*order` with what the date shows.
 */
const char *ausearch_date_parse(const char *text, enum date_order *order, uint64_t *ns);
