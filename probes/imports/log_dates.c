/* The dates, hosts and tags that dmesg, syslog, the journal and ausearch put before a message. */
#include "probes/imports/log_lines.h"

#include <time.h>

#define DIGITS "0123456789"
#define SECONDS_LIMIT (1LL << 32)
#define SECONDS_PER_DAY 86400

/* A count of seconds above this is since 1970, not since boot. */
#define UPTIME_LIMIT (500000000 * NS_PER_S)

struct date {
	struct tm fields;
	uint64_t fraction;
	bool has_year;
	bool zoned;
	int zone_offset;
};

/* Each of these takes a position or NULL, and returns the position after its part or NULL. */

static const char *literal(const char *at, char letter)
{
	return at && *at == letter ? at + 1 : NULL;
}

static const char *spaces(const char *at)
{
	return at ? at + strspn(at, " ") : NULL;
}

static const char *number(const char *at, int digits_max, int *value)
{
	int digits = 0;

	for (*value = 0; at && digits < digits_max && g_ascii_isdigit(at[digits]); digits++)
		*value = *value * 10 + at[digits] - '0';
	return digits ? at + digits : NULL;
}

static const char *fraction(const char *at, uint64_t *ns)
{
	*ns = 0;
	if (!at || (*at != '.' && *at != ','))
		return at;
	for (uint64_t unit = NS_PER_S / 10; g_ascii_isdigit(*++at); unit /= 10)
		*ns += (*at - '0') * unit;
	return at;
}

/* The index of the three letters at `at` in `names`. */
static const char *abbreviation(const char *at, const char *names, int *index)
{
	for (*index = 0; at && g_ascii_isupper(*at) && names[3 * *index]; ++*index)
		if (!strncmp(at, names + 3 * *index, 3) && at[3] == ' ')
			return spaces(at + 3);
	return NULL;
}

static const char *time_of_day(const char *at, struct date *date)
{
	at = literal(number(at, 2, &date->fields.tm_hour), ':');
	at = literal(number(at, 2, &date->fields.tm_min), ':');
	return fraction(number(at, 2, &date->fields.tm_sec), &date->fraction);
}

static const char *zone(const char *at, struct date *date)
{
	int hours, minutes;

	if (!at)
		return NULL;
	date->zoned = *at == 'Z' || g_str_has_prefix(at, " UTC ");
	if (date->zoned)
		return at + (*at == 'Z' ? 1 : 4);

	const char *end = number(literal(at, '+') ?: literal(at, '-'), 2, &hours);

	end = number(literal(end, ':') ?: end, 2, &minutes);
	date->zoned = end;
	date->zone_offset = (*at == '-' ? -60 : 60) * (hours * 60 + minutes);
	return end ?: at;
}

/* "2027-01-02T16:07:08,123456+01:00". */
static const char *iso_date(const char *at, struct date *date)
{
	at = literal(number(at, 4, &date->fields.tm_year), '-');
	at = literal(number(at, 2, &date->fields.tm_mon), '-');
	at = number(at, 2, &date->fields.tm_mday);
	date->fields.tm_mon--;
	date->has_year = true;
	return zone(time_of_day(literal(at, 'T') ?: literal(at, ' '), date), date);
}

/* Syslog's "Jan  2 16:07:08", which `dmesg -T` follows with the year. */
static const char *named_date(const char *at, struct date *date)
{
	at = abbreviation(at, "JanFebMarAprMayJunJulAugSepOctNovDec", &date->fields.tm_mon);
	at = time_of_day(spaces(number(at, 2, &date->fields.tm_mday)), date);

	const char *end = number(literal(at, ' '), 4, &date->fields.tm_year);

	date->has_year = end && *end == ']';
	return date->has_year ? end : at;
}

static const char *any_date(const char *at, struct date *date)
{
	int weekday;

	*date = (struct date){ 0 };
	at = abbreviation(at, "MonTueWedThuFriSatSun", &weekday) ?: at;
	return at && g_ascii_isdigit(*at) ? iso_date(at, date) : named_date(at, date);
}

/* mktime takes microseconds, and neighbouring lines share their minute. */
static int64_t local_seconds(struct tm fields)
{
	static thread_local struct {
		int64_t minute, offset;
	} last;
	struct tm utc = fields;
	int64_t seconds = timegm(&utc);

	if (seconds / 60 != last.minute) {
		fields.tm_isdst = -1;
		last.minute = seconds / 60;
		last.offset = mktime(&fields) - seconds;
	}
	return seconds + last.offset;
}

static uint64_t date_to_ns(const struct date *date)
{
	struct tm fields = date->fields, today;
	time_t now = time(NULL);

	fields.tm_year -= 1900;
	if (!date->has_year) {
		/* Syslog has no year: take the latest that does not put the line in the future. */
		fields.tm_year = gmtime_r(&now, &today)->tm_year;
		if (timegm(&(struct tm){ .tm_year = fields.tm_year,
					 .tm_mon = fields.tm_mon,
					 .tm_mday = fields.tm_mday }) > now + SECONDS_PER_DAY)
			fields.tm_year--;
	}

	int64_t seconds = date->zoned ? timegm(&fields) - date->zone_offset : local_seconds(fields);

	return seconds > 0 && seconds < SECONDS_LIMIT ? seconds * NS_PER_S + date->fraction : 0;
}

/* "3.971045", or "1798906028.404000". */
static const char *seconds_count(const char *at, uint64_t *ns)
{
	size_t digits = strspn(at, DIGITS);

	if (!digits || digits > 10 || at[digits] != '.' || strspn(at + digits + 1, DIGITS) < 3)
		return NULL;

	const char *end = fraction(at + digits, ns);

	*ns += MIN(strtoll(at, NULL, 10), SECONDS_LIMIT) * NS_PER_S;
	return end;
}

/* The "<6>" of `dmesg -r`, or the "kern  :info  : " of `dmesg -x`. */
static const char *level_skip(const char *at)
{
	int level;

	if (g_str_has_prefix(at, "kern  :") && strchr(at + 7, ':'))
		return spaces(strchr(at + 7, ':') + 1);
	return literal(number(literal(at, '<'), 3, &level), '>') ?: at;
}

/* What dmesg puts in brackets: an uptime, a date, or a form that we can only skip. */
static const char *bracket_parse(const char *at, struct log_line *line)
{
	const char *end = *at == '[' ? strchr(at, ']') : NULL;
	struct date date;

	if (!end || end - at > 40 || (end[1] && end[1] != ' ' && end[1] != '['))
		return NULL;
	at = spaces(at + 1);
	if (seconds_count(at, &line->uptime))
		line->has_uptime = true;
	else if (any_date(at, &date))
		line->date = date_to_ns(&date);
	else if (strcspn(at, ":+T") > (size_t)(end - at))
		return NULL;
	return spaces(end + 1);
}

/* "host tag[pid]: ", where the host may be missing, and a zone's name may precede it. */
static const char *tag_parse(const char *at, struct log_line *line, bool dated)
{
	const char *word = at, *before = NULL;

	for (int words = 0; words < 3 && *word; words++) {
		size_t length = strcspn(word, " "), name = strcspn(word, "[: ");
		bool known = g_str_has_prefix(word, "kernel:") ||
			     g_str_has_prefix(word, "audit[") ||
			     (words == 1 && g_str_has_prefix(word, "audit:"));

		/* `dmesg --time-format iso` has a date, and then a message that may have colons. */
		if (length && word[length - 1] == ':' && (known || (dated && words))) {
			g_strlcpy(line->tag, word, MIN(name + 1, sizeof(line->tag)));
			line->host = before;
			return spaces(word + length);
		}
		before = word;
		word = spaces(word + length);
	}
	return at;
}

void log_line_parse(const char *text, struct log_line *line)
{
	const char *at = level_skip(text + strspn(text, " >")), *end;
	struct date date;
	uint64_t count;

	*line = (struct log_line){ .message = at };
	if (g_str_has_prefix(at, "type="))
		return;
	if ((end = any_date(at, &date))) {
		line->date = date_to_ns(&date);
		line->zoned = date.zoned;
		/* Only dmesg writes a comma before the microseconds, and it adds no host. */
		at = memchr(at, ',', end - at) ? spaces(end) : tag_parse(spaces(end), line, true);
	} else if ((end = seconds_count(at, &count)) && count > UPTIME_LIMIT) {
		line->date = count;
		line->zoned = true;
		at = tag_parse(spaces(end), line, true);
	} else {
		at = tag_parse(bracket_parse(at, line) ?: at, line, false);
	}
	while ((end = bracket_parse(at, line)))
		at = end;
	line->message = at;
}

bool log_line_is_stamped(const char *text)
{
	struct log_line line;
	struct date date;
	uint64_t count;

	return level_skip(text) != text || any_date(text, &date) || bracket_parse(text, &line) ||
	       (seconds_count(text, &count) && count > UPTIME_LIMIT && !strstr(text, "):"));
}

const char *ausearch_date_parse(const char *text, enum date_order *order, uint64_t *ns)
{
	struct date date = { .has_year = true };
	const char *at = text;
	int parts[3];

	for (int i = 0; i < 3; i++)
		at = number(at ? at + strcspn(at, DIGITS ")") : NULL, 4, &parts[i]);
	at = time_of_day(at ? at + strcspn(at, DIGITS ")") : NULL, &date);
	if (!text || !at)
		return NULL;

	/* The order is that of the locale which ausearch ran in. */
	bool year_first = parts[0] > 31;

	if (!year_first && (parts[0] > 12 || text[strspn(text, DIGITS)] == '.'))
		*order = ORDER_DAY_FIRST;
	else if (!year_first && parts[0] != parts[1])
		*order = MAX(*order, parts[1] > 12 ? ORDER_MONTH_FIRST : ORDER_ASSUMED);

	bool day_first = *order == ORDER_DAY_FIRST;

	date.fields.tm_year = year_first ? parts[0] : parts[2];
	date.fields.tm_year += date.fields.tm_year < 100 ? 2000 : 0;
	date.fields.tm_mon = parts[year_first || day_first ? 1 : 0] - 1;
	date.fields.tm_mday = parts[year_first ? 2 : day_first ? 0 : 1];
	*ns = date_to_ns(&date);
	return at;
}
