/* Decodes the kernel's messages about deaths. */
#include "probes/imports/kernel_log.h"

#include "probes/imports/imports.h"

#include <inttypes.h>

#define COMM_LENGTH 15
#define PID_LIMIT (1 << 22)
#define MESSAGE_MAX 2048 /* the kernel cuts its own at 1024 */
#define KIB 1024

/* The limit was a cgroup's, but the rate limit or the excerpt left out which. */
#define CGROUP_UNNAMED "?"

/* x86's page-fault error code: the page was present, so its protection refused the access. */
#define PAGE_FAULT_PROTECTION 1

/* What follows "name[tid]" in a message about a thread. The first row that fits is taken. */
static const struct trap {
	const char *text;
	const char *detail; /* further on, if not NULL */
	int signo;
	int code; /* SI_KERNEL where the message has no address */
	enum via via;
} traps[] = {
	{ "]: segfault at", NULL, SIGSEGV, SEGV_MAPERR, VIA_FAULT },
	{ "] general protection", NULL, SIGSEGV, SI_KERNEL, VIA_FAULT },
	{ "] trap invalid opcode", NULL, SIGILL, ILL_ILLOPN, VIA_FAULT },
	{ "] trap divide error", NULL, SIGFPE, FPE_INTDIV, VIA_FAULT },
	{ "] trap int3", NULL, SIGTRAP, SI_KERNEL, VIA_FAULT },
	{ "] trap overflow", NULL, SIGSEGV, SI_KERNEL, VIA_FAULT },
	{ "] trap bounds", NULL, SIGSEGV, SI_KERNEL, VIA_FAULT },
	{ "] trap stack segment", NULL, SIGBUS, SI_KERNEL, VIA_FAULT },
	{ "] trap segment not present", NULL, SIGBUS, SI_KERNEL, VIA_FAULT },
	{ "] trap alignment check", NULL, SIGBUS, SI_KERNEL, VIA_FAULT },
	{ "]: unhandled exception:", "translation fault", SIGSEGV, SI_KERNEL, VIA_FAULT },
	{ "]: unhandled exception:", "permission fault", SIGSEGV, SI_KERNEL, VIA_FAULT },
	{ "]: unhandled exception:", "alignment", SIGBUS, SI_KERNEL, VIA_FAULT },
	{ "]: unhandled exception:", "undefined instruction", SIGILL, SI_KERNEL, VIA_FAULT },
	{ "] overflowed sigaltstack", NULL, SIGSEGV, SI_KERNEL, VIA_SIGNAL_FRAME },
	{ "] bad frame in", NULL, SIGSEGV, SI_KERNEL, VIA_SIGNAL_FRAME },
};

#define OOM_BEGINS "invoked oom-killer"
#define OOM_USAGE "memory: usage"
#define OOM_SUMMARY "oom-kill:constraint"
#define OOM_OLD_SUMMARY "killed as a result of limit of"
#define OOM_OLD_CHOICE "Memory cgroup out of memory: Kill process"
#define OOM_GROUP "are going to be killed due to memory.oom.group"
#define OOM_VICTIM "Killed process"

/* What the lines before "Killed process" said. */
struct oom_report {
	struct oom_event oom;
	char *limit_cgroup;
	char *victim_cgroup;
	pid_t victim; /* whom the report is about; 0 while that is open */
	bool in_cgroup;
	bool whole_group;
};

static const struct trap *trap_find(const char *message, const char **bracket)
{
	for (*bracket = message; (*bracket = strchr(*bracket, ']')); ++*bracket)
		for (const struct trap *trap = traps; trap < traps + G_N_ELEMENTS(traps); trap++)
			if (g_str_has_prefix(*bracket, trap->text) &&
			    (!trap->detail || strstr(*bracket, trap->detail)))
				return trap;
	return NULL;
}

bool kernel_message_matters(const char *message)
{
	static const char *const oom_lines[] = { OOM_BEGINS,      OOM_USAGE,      OOM_SUMMARY,
						 OOM_OLD_SUMMARY, OOM_OLD_CHOICE, OOM_GROUP,
						 OOM_VICTIM };
	const char *bracket;

	if (strnlen(message, MESSAGE_MAX) == MESSAGE_MAX)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(oom_lines); i++)
		if (strstr(message, oom_lines[i]))
			return true;
	return trap_find(message, &bracket);
}

/* What follows `label` and any spaces or colon; "" if it is not there. */
static const char *after(const char *text, const char *label)
{
	const char *at = strstr(text, label);

	return at ? at + strlen(label) + strspn(at + strlen(label), " :") : "";
}

static uint64_t number_after(const char *text, const char *label, int base)
{
	return strtoull(after(text, label), NULL, base);
}

static char *text_after(const char *text, const char *label, const char *stops)
{
	const char *at = after(text, label);

	return *at ? g_strndup(at, strcspn(at, stops)) : NULL;
}

static void process_emit(struct event_sink sink, uint64_t time, const struct identity *draft,
			 pid_t tid)
{
	struct event event = event_blank(EVENT_PROCESS, FROM_KERNEL_LOG, time, draft->pid, tid);

	event.snapshot = true;
	event.process.identity = identity_new(draft);
	event_emit(sink, &event);
	identity_unref(event.process.identity);
}

static void death_emit(struct event_sink sink, struct event *signal)
{
	struct event exit =
		event_blank(EVENT_EXIT, FROM_KERNEL_LOG, signal->time, signal->pid, signal->tid);

	signal->signal.result = RESULT_QUEUED;
	signal->signal.action = ACTION_DEFAULT;
	exit.exit.signo = signal->signal.signo;
	event_emit(sink, signal);
	event_emit(sink, &exit);
}

/* "in libc.so.6[7f10a000+178000]"; newer kernels put the file offset first: "[8aeec,7f10a000+..".
 */
static const struct stack *fault_place(const char *details, uint64_t ip)
{
	const char *name = after(details, " in "), *bracket = strchr(name, '[');
	char *end;

	if (!bracket || bracket == name)
		return NULL;

	g_autofree char *module = g_strndup(name, bracket - name);
	uint64_t first = strtoull(bracket + 1, &end, 16);
	uint64_t offset = *end == ',' ? first : ip - first;

	if (!ip || (*end != ',' && *end != '+'))
		return NULL;

	/* Older kernels give only the mapping's start, which is no address in the file. */
	g_autofree char *place = *end == ',' ? NULL : g_strdup_printf("code+0x%" PRIx64, offset);
	struct stack *stack = stack_new(1, STACK_NOT_CAPTURED);

	stack->frames[0] = frame_intern(module_intern(module, NULL), offset, place);
	return stack;
}

static char *thread_name(const char *message, const char *end)
{
	const char *name = message;

	if (g_str_has_prefix(name, "traps: ") || g_str_has_prefix(name, "signal: "))
		name = strchr(name, ' ') + 1;
	/* Too long for a name, so a prefix that we don't know is still in front. */
	if (end - name > COMM_LENGTH) {
		const char *space = memrchr(name, ' ', end - name);

		name = space ? space + 1 : end - COMM_LENGTH;
	}
	return name < end ? g_strndup(name, end - name) : NULL;
}

static void trap_decode(const struct kernel_message *message, const struct trap *trap,
			const char *details, struct event_sink sink)
{
	const char *open = memrchr(message->text, '[', details - message->text);
	unsigned long tid = open ? strtoul(open + 1, NULL, 10) : 0;

	if (!tid || tid > PID_LIMIT)
		return;

	g_autofree char *comm = thread_name(message->text, open);
	struct identity subject = IDENTITY_UNKNOWN;
	struct event event = event_blank(EVENT_SIGNAL, FROM_KERNEL_LOG, message->time, tid, tid);
	struct signal_event *signal = &event.signal;

	subject.pid = signal->sender_tid = tid;
	subject.comm = comm;
	event.via = trap->via;
	signal->signo = trap->signo;
	signal->code = trap->code;
	signal->scope = SCOPE_THREAD;
	signal->result = RESULT_SENT;
	signal->address = number_after(details, "segfault at", 16);
	signal->ip = number_after(details, " ip", 16) ?: number_after(details, " rip", 16);
	signal->sp = number_after(details, " sp", 16) ?: number_after(details, " rsp", 16);
	if (trap->signo == SIGILL || trap->signo == SIGFPE)
		signal->address = signal->ip;
	signal->object = strstr(trap->text, "sigaltstack") ? "sigaltstack" : NULL;
	if (trap == traps && number_after(details, " error", 16) & PAGE_FAULT_PROTECTION)
		signal->code = SEGV_ACCERR;
	event.stack = fault_place(strstr(details, " sp") ?: "", signal->ip);
	process_emit(sink, message->time, &subject, 0);
	/* Faults are logged only if they have no handler, or are init's; bad frames, always. */
	if (trap->via == VIA_FAULT && tid != 1)
		death_emit(sink, &event);
	else
		event_emit(sink, &event);
	stack_unref(event.stack);
}

static void report_clear(struct oom_report *report)
{
	g_free(report->limit_cgroup);
	g_free(report->victim_cgroup);
	*report = (struct oom_report){ 0 };
}

static void victim_decode(const struct kernel_message *message, struct oom_report *report,
			  struct event_sink sink)
{
	const char *text = after(message->text, OOM_VICTIM), *open = strchr(text, '(');
	const char *close =
		g_strrstr_len(text, (strstr(text, "total-vm") ?: strchr(text, '\0')) - text, ")");
	unsigned long pid = strtoul(text, NULL, 10);

	if (!pid || pid > PID_LIMIT || !open || close <= open)
		return;
	/* The one that was chosen is listed again with the rest of its group. */
	if (report->whole_group && report->victim == (pid_t)pid)
		return;
	/* The kernel rate-limits the report, but never this line. */
	if (report->victim && report->victim != (pid_t)pid && !report->whole_group)
		report_clear(report);
	report->victim = report->victim ?: (pid_t)pid;
	report->in_cgroup |= strstr(message->text, "Memory cgroup") != NULL;

	g_autofree char *comm = g_strndup(open + 1, close - open - 1);
	struct identity subject = IDENTITY_UNKNOWN;
	struct event oom = event_blank(EVENT_OOM, FROM_KERNEL_LOG, message->time, pid, pid);
	struct event signal = event_blank(EVENT_SIGNAL, FROM_KERNEL_LOG, message->time, pid, pid);

	subject.pid = pid;
	subject.comm = comm;
	subject.cgroup = report->whole_group ? NULL : report->victim_cgroup;
	if (g_ascii_isdigit(*after(text, " UID")))
		subject.uid = number_after(text, " UID", 10);
	oom.oom = report->oom;
	oom.oom.cgroup = report->limit_cgroup ?: report->in_cgroup ? CGROUP_UNNAMED : NULL;
	oom.oom.resident =
		KIB * (number_after(close, "anon-rss", 10) + number_after(close, "file-rss", 10) +
		       number_after(close, "shmem-rss", 10));
	signal.via = VIA_OOM;
	signal.signal.signo = SIGKILL;
	signal.signal.code = SI_KERNEL;
	process_emit(sink, message->time, &subject, pid);
	event_emit(sink, &oom);
	death_emit(sink, &signal);
}

static void text_replace(char **slot, char *text)
{
	g_free(*slot);
	*slot = text;
}

static void report_read(const char *text, struct oom_report *report)
{
	if (strstr(text, OOM_GROUP)) {
		report->whole_group = true;
		return;
	}
	if (strstr(text, OOM_BEGINS) || report->victim)
		report_clear(report);
	if (strstr(text, OOM_USAGE)) {
		report->oom.usage = KIB * number_after(text, OOM_USAGE, 10);
		report->oom.limit = KIB * number_after(text, "limit", 10);
	} else if (strstr(text, OOM_SUMMARY)) {
		text_replace(&report->limit_cgroup, text_after(text, "oom_memcg=", ","));
		text_replace(&report->victim_cgroup, text_after(text, "task_memcg=", ","));
		report->victim = MIN(number_after(text, ",pid=", 10), PID_LIMIT);
	} else if (strstr(text, OOM_OLD_SUMMARY)) {
		text_replace(&report->limit_cgroup, text_after(text, OOM_OLD_SUMMARY, ""));
		text_replace(&report->victim_cgroup, text_after(text, "Task in", " "));
	} else if (strstr(text, OOM_OLD_CHOICE)) {
		report->in_cgroup = true;
	}
}

/* Where the clock can't tell, a report's first line can: it comes before its victim's. */
static bool newest_first(const struct kernel_message *messages, size_t count)
{
	long rises = 0;

	for (size_t i = 1; i < count; i++)
		rises += COMPARE(messages[i].time, messages[i - 1].time);
	if (rises)
		return rises < 0;
	for (size_t i = 1; i < count; i++) {
		const char *above = messages[i - 1].text, *below = messages[i].text;

		rises += strstr(above, OOM_USAGE) && strstr(below, OOM_SUMMARY);
		rises -= strstr(above, OOM_SUMMARY) &&
			 (strstr(below, OOM_USAGE) || strstr(below, OOM_BEGINS));
	}
	return rises < 0;
}

void kernel_messages_decode(const struct kernel_message *messages, size_t count,
			    struct event_sink sink)
{
	bool reversed = newest_first(messages, count);
	struct oom_report report = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct kernel_message *message = &messages[reversed ? count - 1 - i : i];
		const char *details;
		const struct trap *trap = trap_find(message->text, &details);

		if (trap)
			trap_decode(message, trap, details, sink);
		else if (strstr(message->text, OOM_VICTIM))
			victim_decode(message, &report, sink);
		else
			report_read(message->text, &report);
	}
	report_clear(&report);
}
