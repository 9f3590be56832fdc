/* Sorts a log's lines into audit records and kernel messages, and says what each can't show. */
#include "probes/imports/logs.h"

#include "probes/audit/decoder.h"
#include "probes/imports/imports.h"
#include "probes/imports/kernel_log.h"
#include "probes/imports/log_lines.h"

#include <errno.h>
#include <libaudit.h>

#define QUARTER_HOUR (int64_t)(900 * NS_PER_S)
#define TEXT_PROBE_BYTES 256

#define RULE(calls, argument) \
	"auditctl -a always,exit -F arch=b64 -S " calls " -F '" argument "!=0' -k signals"
#define AUDIT_RULES                                                \
	RULE("kill,tkill,rt_sigqueueinfo,pidfd_send_signal", "a1") \
	"; " RULE("tgkill,rt_tgsigqueueinfo", "a2")

/* One kind of line in the file. Each has its own clock, and may repeat what another says. */
struct account {
	struct witness *witness;
	struct audit_decoder *decoder;
	uint64_t lines;
	uint64_t first_time;
	bool dated;
	bool rough;
};

struct log {
	const char *path;
	struct account stamped; /* audit records with the kernel's stamp */
	struct account journal; /* audit records as the journal rewrites them */
	struct account kernel;
	GArray *journal_records;
	GArray *messages;
	GStringChunk *texts; /* of those two */
	uint64_t last_time;  /* of the latest line that had one */
	uint64_t boot_time;
	int64_t zone_error;
	enum date_order date_order;
	bool throttled;
	struct log_hosts *hosts;
	bool has_nodes;
	bool has_other_hosts;
};

static void account_note(struct account *account, uint64_t time, bool dated, bool rough)
{
	account->first_time = account->lines++ ? MIN(account->first_time, time) : time;
	account->dated |= dated;
	account->rough |= rough;
}

/* Whether the line is from a wanted host. `host` runs up to a space, and may be NULL. */
static bool host_admit(struct log *log, const char *host, bool matters)
{
	char name[HOST_NAME_SIZE];

	if (!log->hosts || !host)
		return true;
	*(char *)mempcpy(name, host, MIN(strcspn(host, " "), sizeof(name) - 1)) = '\0';
	if (matters)
		log_hosts_meet(log->hosts, name);

	bool wanted = log_hosts_want(log->hosts, name);

	log->has_other_hosts |= !wanted;
	return wanted;
}

/* A line that carries both clocks tells how the kernel's messages relate to the wall's. */
static void clocks_compare(struct log *log, const struct log_line *line, uint64_t stamp)
{
	if (line->date && !line->zoned)
		log->zone_error =
			((int64_t)(stamp - line->date + 100000 * QUARTER_HOUR) + QUARTER_HOUR / 2) /
				QUARTER_HOUR * QUARTER_HOUR -
			100000 * QUARTER_HOUR;
	/* Printing lags, so the latest boot that any line implies is the nearest. */
	if (line->has_uptime && stamp > line->uptime)
		log->boot_time = MAX(log->boot_time, stamp - line->uptime);
}

static bool stamped_take(struct log *log, const struct log_line *line)
{
	const char *text = line->message;

	text += g_str_has_prefix(text, "audit: ") ? strlen("audit: ") : 0;
	if (g_str_has_prefix(text, "node=") && strchr(text, ' '))
		text = strchr(text, ' ') + 1;
	/* After a tag, anything else is some program's text, which anyone may have written. */
	if (!g_str_has_prefix(text, "type=") && (*line->tag || !(text = strstr(text, "type="))))
		return false;

	const char *stamp = strstr(text, "audit(");
	struct audit_record record = { .type = audit_type_parse(text + strlen("type=")) };
	const char *end = stamp ? audit_stamp_parse(stamp + strlen("audit("), &record) : NULL;

	if (stamp && !host_admit(log, log_record_host(line, text, log->has_nodes),
				 audit_decoder_wants(record.type)))
		return true;
	if (end) {
		clocks_compare(log, line, record.time);
	} else if (stamp && (end = ausearch_date_parse(stamp + strlen("audit("), &log->date_order,
						       &record.time))) {
		record.interpreted = true;
		record.serial = strtoul(end + (*end == ':'), NULL, 10);
		end = strchrnul(end, ')');
	} else {
		return false;
	}
	record.text = end + strspn(end, "): ");
	account_note(&log->stamped, record.time, true, record.interpreted);
	audit_decoder_add(log->stamped.decoder, &record);
	return true;
}

/* "audit[111]: SYSCALL arch=...", with no stamp to say which event it is part of. */
static bool journal_take(struct log *log, const struct log_line *line)
{
	if (!g_str_equal(line->tag, "audit"))
		return false;

	struct audit_record record = { .type = audit_type_parse(line->message),
				       .time = log->last_time };

	if (!host_admit(log, line->host, audit_decoder_wants(record.type)))
		return true;
	account_note(&log->journal, record.time, line->date, !line->zoned);
	if (audit_decoder_wants(record.type)) {
		record.text = g_string_chunk_insert(log->texts, line->message);
		g_array_append_val(log->journal_records, record);
	}
	return true;
}

/* An event's records are written in this order, so the journal's direction shows within a second.
 */
static int record_place(int type)
{
	return type == AUDIT_PROCTITLE ? 2 : type == AUDIT_OBJ_PID;
}

static void journal_decode(const struct log *log)
{
	const struct audit_record *records = (void *)log->journal_records->data;
	guint count = log->journal_records->len;
	uint64_t event_time = 0;
	long rises = 0;

	for (guint i = 1; i < count; i++) {
		int above = record_place(records[i - 1].type),
		    below = record_place(records[i].type);

		rises += COMPARE(records[i].time, records[i - 1].time) +
			 (above && below ? below - above : 0);
	}
	for (guint i = 0; i < count; i++) {
		struct audit_record record = records[rises < 0 ? count - 1 - i : i];

		if (!record_place(record.type)) {
			audit_decoder_flush(log->journal.decoder);
			event_time = record.time;
		}
		record.time = event_time;
		audit_decoder_add(log->journal.decoder, &record);
	}
}

static void kernel_take(struct log *log, const struct log_line *line)
{
	bool matters = kernel_message_matters(line->message);

	if (!host_admit(log, log_message_host(line), matters))
		return;
	if (matters || *line->tag || line->has_uptime || line->date)
		account_note(&log->kernel, log->last_time, line->date, true);
	if (matters)
		g_array_append_val(log->messages,
				   ((struct kernel_message){
					   log->last_time,
					   g_string_chunk_insert(log->texts, line->message) }));
}

static void line_take(void *context, const char *text)
{
	struct log *log = context;
	struct log_line line;

	log_line_parse(text, &line);
	if (line.date || line.has_uptime)
		log->last_time = line.date ?: line.uptime;
	if (stamped_take(log, &line) || journal_take(log, &line))
		return;
	if (*line.tag && !g_str_equal(line.tag, "kernel"))
		return;
	log->throttled |= strstr(line.message, "callbacks suppressed") &&
			  (strstr(line.message, "audit") || strstr(line.message, "signal") ||
			   strstr(line.message, "trap"));
	kernel_take(log, &line);
}

static void date_survey(void *context, const char *text)
{
	const char *stamp = strstr(text, "msg=audit(");
	uint64_t date;

	if (stamp && *(enum date_order *)context != ORDER_DAY_FIRST)
		ausearch_date_parse(stamp + strlen("msg=audit("), context, &date);
}

static void G_GNUC_PRINTF(3, 4)
	blind_spot_emit(const struct account *account, const char *remedy, const char *format, ...)
{
	struct event event =
		event_blank(EVENT_BLIND_SPOT, FROM_RECORDER, account->first_time, 0, 0);
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	event.blind_spot.text = text;
	event.blind_spot.remedy = remedy;
	event_emit(witness_sink(account->witness), &event);
}

static void account_begin(const struct log *log, const struct account *account, enum origin from)
{
	static const char *const audit[] = { "audit", NULL }, *const kernel[] = { "kernel-log",
										  NULL };
	/* A little early, since a fault may be moved to before the death that it caused. */
	uint64_t time = account->first_time - MIN(account->first_time, NS_PER_US);
	struct event start = event_blank(EVENT_START, from, time, 0, 0);

	if (account->dated)
		witness_set_clock(account->witness, account->rough ? WITNESS_ROUGH : WITNESS_EXACT,
				  account->rough && account != &log->stamped ? log->zone_error : 0);
	else if (log->boot_time)
		witness_set_clock(account->witness, WITNESS_ROUGH, log->boot_time);
	start.start.backends = from == FROM_AUDIT ? audit : kernel;
	event_emit(witness_sink(account->witness), &start);
}

static void audit_conclude(const struct log *log, const struct account *account)
{
	audit_decoder_flush(account->decoder);
	if (!account->lines)
		return;

	uint64_t fragments = audit_decoder_fragments(account->decoder);

	account_begin(log, account, FROM_AUDIT);
	blind_spot_emit(account, "sigwatch --pid PID",
			"an audit log has no exits but crashes, no handlers, and no signals that "
			"the kernel makes");
	blind_spot_emit(account, AUDIT_RULES,
			"an audit log has only the sends that its rules cover; note that -F a1!=0 "
			"keeps the probes of tgkill, whose signal is in a2");
	if (fragments)
		blind_spot_emit(account,
				"give all the records of each event, as ausearch --raw does",
				"%s has only a part of %" G_GUINT64_FORMAT
				" event%s, too little to tell what was sent to whom",
				log->path, fragments, fragments == 1 ? "" : "s");
	if (log->date_order == ORDER_ASSUMED && account == &log->stamped)
		blind_spot_emit(
			account, "ausearch --raw",
			"the dates in %s were read month first, though they may be day first",
			log->path);
}

static void kernel_conclude(const struct log *log)
{
	const struct account *account = &log->kernel;

	if (!account->lines)
		return;
	account_begin(log, account, FROM_KERNEL_LOG);
	blind_spot_emit(
		account, "sigwatch --pid PID",
		"a kernel log shows OOM kills and unhandled faults, the latter by thread id, "
		"but no signals that processes send");
	if (log->throttled)
		blind_spot_emit(account, "sysctl kernel.printk_ratelimit=0",
				"the kernel's rate limit kept messages out of %s", log->path);
	kernel_messages_decode((void *)log->messages->data, log->messages->len,
			       witness_sink(account->witness));
}

/* The order of day and month is a property of the file, which its last line may give away. */
static enum date_order date_order_find(GBytes *bytes)
{
	size_t size;
	const char *data = g_bytes_get_data(bytes, &size);
	enum date_order order = ORDER_ANY;

	if (size && memmem(data, MIN(size, 1 << 16), ") : ", 4))
		log_lines_read(bytes, date_survey, &order);
	return order;
}

bool log_testify(struct story *story, const char *path, GBytes *bytes, uint64_t boot_time,
		 struct log_hosts *hosts, GError **error)
{
	g_autoptr(GArray) messages = g_array_new(false, false, sizeof(struct kernel_message));
	g_autoptr(GArray) records = g_array_new(false, false, sizeof(struct audit_record));
	g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 16);
	struct log log = { .path = path,
			   .journal_records = records,
			   .texts = texts,
			   .messages = messages,
			   .boot_time = boot_time,
			   .hosts = hosts,
			   .has_nodes = log_has_nodes(bytes),
			   .date_order = date_order_find(bytes),
			   .stamped.witness = story_witness(story, path),
			   .journal.witness = story_witness(story, path),
			   .kernel.witness = story_witness(story, path) };

	log.stamped.decoder = audit_decoder_new(witness_sink(log.stamped.witness));
	log.journal.decoder = audit_decoder_new(witness_sink(log.journal.witness));
	log_lines_read(bytes, line_take, &log);
	journal_decode(&log);
	audit_conclude(&log, &log.stamped);
	audit_conclude(&log, &log.journal);
	kernel_conclude(&log);
	audit_decoder_free(log.stamped.decoder);
	audit_decoder_free(log.journal.decoder);
	return log.stamped.lines || log.journal.lines || log.kernel.lines || log.has_other_hosts ||
	       fail(error, EINVAL, "%s has nothing usable; expected " INPUTS_EXPECTED, path);
}

static bool log_detect(const void *bytes, size_t size)
{
	bool utf16 = size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));

	return size && (utf16 || !memchr(bytes, '\0', MIN(size, TEXT_PROBE_BYTES)));
}

static bool log_parse(const char *path, GBytes *bytes, const struct import_options *options,
		      struct event_sink sink, GError **error)
{
	struct story *story = story_new(sink);
	struct log_hosts hosts = { options->hosts };
	bool usable = log_testify(story, path, bytes, 0, &hosts, error);

	usable &= log_hosts_finish(&hosts, usable ? error : NULL);
	if (usable) {
		story_settle(story);
		story_finish(story);
	}
	story_free(story);
	return usable;
}

const struct importer log_importer = { "log", log_detect, log_parse };
