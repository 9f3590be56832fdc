/* Gathers the records of each audit event, and decodes those that concern signals. */
#include "probes/audit/decoder.h"

#include "probes/calls.h"

#include <libaudit.h>

/* Logs have no end-of-event mark, so an event is over once this many others have begun. */
#define OPEN_EVENTS_MAX 256

struct audit_event {
	uint64_t time;
	uint32_t serial;
	bool interpreted;
	bool has_call;
	const struct watched_call *send; /* NULL for any other call */
	char *call;                      /* the texts of the records */
	char *title;
	GPtrArray *receivers;
	GList link;
};

struct audit_decoder {
	struct event_sink sink;
	GHashTable *open;
	GQueue by_age;
	uint64_t fragments;
	const struct identity *sender; /* the latest, with the texts that it came from */
	char *sender_call;
	char *sender_title;
	const struct identity *receiver;
	char *receiver_text;
};

static guint audit_event_hash(const void *key)
{
	const struct audit_event *event = key;

	return event->serial ^ g_int64_hash(&event->time);
}

static gboolean audit_event_equal(const void *left, const void *right)
{
	const struct audit_event *a = left, *b = right;

	return a->serial == b->serial && a->time == b->time;
}

static void audit_event_free(void *data)
{
	struct audit_event *event = data;

	g_free(event->call);
	g_free(event->title);
	g_clear_pointer(&event->receivers, g_ptr_array_unref);
	g_free(event);
}

struct audit_decoder *audit_decoder_new(struct event_sink sink)
{
	struct audit_decoder *decoder = g_new0(struct audit_decoder, 1);

	decoder->sink = sink;
	decoder->open =
		g_hash_table_new_full(audit_event_hash, audit_event_equal, audit_event_free, NULL);
	return decoder;
}

void audit_decoder_free(struct audit_decoder *decoder)
{
	g_hash_table_unref(decoder->open);
	identity_unref(decoder->sender);
	g_free(decoder->sender_call);
	g_free(decoder->sender_title);
	identity_unref(decoder->receiver);
	g_free(decoder->receiver_text);
	g_free(decoder);
}

static struct audit_record record_of(const struct audit_event *event, const char *text)
{
	return (struct audit_record){ .time = event->time,
				      .serial = event->serial,
				      .interpreted = event->interpreted,
				      .text = text ?: "" };
}

static struct event event_of(const struct audit_record *record, enum event_type type, pid_t pid)
{
	struct event event = event_blank(type, FROM_AUDIT, record->time, pid, pid);

	event.id = record->serial;
	return event;
}

/* The process that a record is about: a call's caller, or one that crashed. */
static const struct identity *actor_identify(const struct audit_record *record,
					     const struct audit_record *title)
{
	g_autofree char *comm = field_string(record, "comm");
	g_autofree char *exe = field_string(record, "exe");
	g_autofree char *user = field_user(record, "uid");
	g_autofree char *login_user = field_user(record, "auid");
	g_auto(GStrv) cmdline = title ? field_command(title, exe) : NULL;
	struct identity parent = IDENTITY_UNKNOWN;

	parent.pid = field_pid(record, "ppid");

	struct identity draft = {
		.pid = field_pid(record, "pid"),
		.uid = field_uid(record, "uid"),
		.login_uid = field_uid(record, "auid"),
		.user = user,
		.login_user = login_user,
		.comm = comm,
		.exe = exe,
		.cmdline = (const char *const *)cmdline,
		.parent = parent.pid ? identity_new(&parent) : NULL,
	};
	const struct identity *actor = identity_new(&draft);

	identity_unref(draft.parent);
	return actor;
}

static const struct identity *receiver_identify(struct audit_decoder *decoder,
						const struct audit_record *record)
{
	if (!g_strcmp0(record->text, decoder->receiver_text))
		return decoder->receiver;

	g_autofree char *comm = field_string(record, "ocomm");

	identity_unref(decoder->receiver);
	g_free(decoder->receiver_text);
	decoder->receiver_text = g_strdup(record->text);
	decoder->receiver =
		identity_new(&(struct identity){ .pid = field_pid(record, "opid"),
						 .uid = field_uid(record, "ouid"),
						 .login_uid = field_uid(record, "oauid"),
						 .comm = comm });
	return decoder->receiver;
}

static void subject_emit(struct audit_decoder *decoder, const struct event *event,
			 const struct identity *subject, bool main_thread)
{
	struct event process = event_blank(EVENT_PROCESS, FROM_AUDIT, event->time, event->pid,
					   main_thread ? event->pid : 0);

	process.snapshot = true;
	process.process.identity = subject;
	event_emit(decoder->sink, &process);
	event_emit(decoder->sink, event);
}

static bool users_match(const struct audit_record *call, const char *name,
			const struct audit_record *receiver)
{
	const char *ours = field_find(call, name), *theirs = field_find(receiver, "ouid");

	return !ours || !theirs || !strncmp(ours, theirs, strcspn(ours, " ") + 1);
}

/* A send to many succeeds if any receiver allowed it, and audit lists the others too. */
static bool member_refused(const struct audit_record *call, const struct audit_record *receiver)
{
	return field_uid(call, "euid") && !users_match(call, "uid", receiver) &&
	       !users_match(call, "euid", receiver);
}

static void receiver_emit(struct audit_decoder *decoder, const struct audit_record *call,
			  const struct raw_call *raw, struct event event,
			  const struct audit_record *record)
{
	const struct identity *receiver = receiver_identify(decoder, record);
	struct signal_event *signal = &event.signal;

	/* Arguments count in the caller's pid namespace, and only tgkill's show if that is ours. */
	bool same_namespace = event.via == VIA_TKILL || (pid_t)raw->arguments[0] == receiver->pid;

	if (signal->scope != SCOPE_THREAD || !same_namespace)
		event.tid = receiver->pid;
	event.pid = receiver->pid;
	if (signal->scope >= SCOPE_GROUP && signal->result == RESULT_SENT &&
	    member_refused(call, record))
		signal->result = RESULT_DENIED;
	subject_emit(decoder, &event, receiver, event.tid == event.pid);
}

/* Sends come in runs from one caller, whose records are the same after the arguments. */
static const struct identity *sender_identify(struct audit_decoder *decoder,
					      const struct audit_record *call,
					      const struct audit_record *title)
{
	const char *caller = field_find(call, "ppid") ?: call->text;

	if (g_strcmp0(caller, decoder->sender_call) ||
	    g_strcmp0(title->text, decoder->sender_title)) {
		identity_unref(decoder->sender);
		g_free(decoder->sender_call);
		g_free(decoder->sender_title);
		decoder->sender = actor_identify(call, title);
		decoder->sender_call = g_strdup(caller);
		decoder->sender_title = g_strdup(title->text);
	}
	return decoder->sender;
}

static bool send_decode(struct audit_decoder *decoder, const struct audit_event *records)
{
	struct audit_record call = record_of(records, records->call);
	struct audit_record title = record_of(records, records->title);
	struct raw_call raw = { .call = records->send, .result = field_result(&call) };

	for (int i = 0; i <= raw.call->signal_argument; i++)
		if (!field_argument(&call, i, &raw.arguments[i]))
			return false;

	const struct identity *sender = sender_identify(decoder, &call, &title);
	struct event event = event_of(&call, EVENT_SIGNAL, sender->pid);
	bool mixed = !call.serial && records->receivers && records->receivers->len > 1;
	bool decoded = sender->pid && call_decode(&raw, sender, &event);

	event.id = call.serial;
	event.signal.sender_tid = 0;
	if (decoded && !records->receivers) {
		decoded = event.pid > 0 || raw.result < 0;
		if (decoded)
			event_emit(decoder->sink, &event);
	}
	for (guint i = 0; decoded && records->receivers && i < records->receivers->len; i++) {
		struct audit_record record = record_of(records, records->receivers->pdata[i]);
		pid_t pid = field_pid(&record, "opid");

		/* A call with one receiver has more only where the journal mixed two events. */
		if (pid && (event.signal.scope >= SCOPE_GROUP || !mixed || pid == event.pid))
			receiver_emit(decoder, &call, &raw, event, &record);
	}
	return decoded;
}

static void audit_event_close(struct audit_decoder *decoder, struct audit_event *event)
{
	if (event->send ? !send_decode(decoder, event) : event->receivers && !event->has_call)
		decoder->fragments++;
	g_queue_unlink(&decoder->by_age, &event->link);
	g_hash_table_remove(decoder->open, event);
}

/* ANOM_ABEND is written as a signal that dumps core ends the process, even with dumps off. */
static void crash_decode(struct audit_decoder *decoder, const struct audit_record *record)
{
	const struct identity *subject = actor_identify(record, NULL);
	bool crash = record->type == AUDIT_ANOM_ABEND;
	struct event event = event_of(record, crash ? EVENT_EXIT : EVENT_SIGNAL, subject->pid);
	int signo = field_signal(record, "sig");
	uint32_t arch;
	int number;

	if (crash) {
		event.exit.signo = signo;
	} else {
		event.via = VIA_SECCOMP;
		event.signal.signo = signo;
		event.signal.result = RESULT_SENT;
		event.signal.scope = SCOPE_THREAD;
		event.signal.ip = strtoull(field_find(record, "ip") ?: "", NULL, 16);
		if (field_syscall(record, &arch, &number))
			event.signal.syscall = syscall_name(arch, number);
	}
	/* A filter that only logs a call, or fails it, has sig=0. */
	if (subject->pid && signal_is_valid(signo))
		subject_emit(decoder, &event, subject, false);
	identity_unref(subject);
}

static void call_add(struct audit_event *event, const struct audit_record *record)
{
	uint32_t arch;
	int number;

	if (event->send || !field_syscall(record, &arch, &number))
		return;

	const struct watched_call *call = watched_call_find(arch, number);

	event->has_call = true;
	if (call && via_is_send(call->via)) {
		event->send = call;
		event->call = g_strdup(record->text);
	}
}

static struct audit_event *audit_event_open(struct audit_decoder *decoder,
					    const struct audit_record *record)
{
	struct audit_event *event = g_new0(struct audit_event, 1);

	if (decoder->by_age.length == OPEN_EVENTS_MAX)
		audit_event_close(decoder, decoder->by_age.head->data);
	event->time = record->time;
	event->serial = record->serial;
	event->interpreted = record->interpreted;
	event->link.data = event;
	g_queue_push_tail_link(&decoder->by_age, &event->link);
	g_hash_table_add(decoder->open, event);
	return event;
}

bool audit_decoder_wants(int type)
{
	return type == AUDIT_SYSCALL || type == AUDIT_OBJ_PID || type == AUDIT_PROCTITLE ||
	       type == AUDIT_EOE || type == AUDIT_ANOM_ABEND || type == AUDIT_SECCOMP;
}

void audit_decoder_add(struct audit_decoder *decoder, const struct audit_record *record)
{
	if (!audit_decoder_wants(record->type))
		return;
	if (record->type == AUDIT_ANOM_ABEND || record->type == AUDIT_SECCOMP) {
		crash_decode(decoder, record);
		return;
	}

	struct audit_event key = { .time = record->time, .serial = record->serial };
	struct audit_event *event =
		g_hash_table_lookup(decoder->open, &key) ?: audit_event_open(decoder, record);

	if (record->type == AUDIT_EOE) {
		audit_event_close(decoder, event);
	} else if (record->type == AUDIT_SYSCALL) {
		call_add(event, record);
	} else if (event->has_call && !event->send) {
		return;
	} else if (record->type == AUDIT_OBJ_PID) {
		event->receivers = event->receivers ?: g_ptr_array_new_with_free_func(g_free);
		g_ptr_array_add(event->receivers, g_strdup(record->text));
	} else if (!event->title) {
		event->title = g_strdup(record->text);
	}
}

void audit_decoder_flush(struct audit_decoder *decoder)
{
	while (decoder->by_age.head)
		audit_event_close(decoder, decoder->by_age.head->data);
}

uint64_t audit_decoder_fragments(const struct audit_decoder *decoder)
{
	return decoder->fragments;
}
