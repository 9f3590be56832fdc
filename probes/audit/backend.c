/* The audit back end: every send on the host, for the merge to choose from. */
#include "core/command.h"
#include "probes/audit/decoder.h"
#include "probes/audit/feed.h"
#include "probes/audit/guard.h"
#include "probes/audit/session.h"
#include "probes/probe.h"
#include "probes/proc/proc.h"

#include <errno.h>
#include <unistd.h>

#define STATUS_EVERY NS_PER_S
#define BOOT_REMEDY "boot with audit=1, or use --backend bpf"

struct audit_probe {
	struct probe probe;
	struct event_sink sink;
	struct audit_session session;
	struct audit_decoder *decoder;
	uint64_t fragments;
	uint64_t drained;
	uint64_t status_read;
	bool attached;
};

static void blind_spot_emit(const struct audit_probe *audit, pid_t pid, const char *text,
			    const char *remedy)
{
	struct event event = event_blank(EVENT_BLIND_SPOT, FROM_AUDIT, clock_now(), pid, pid);

	event.blind_spot = (struct blind_spot_event){ text, remedy };
	event_emit(audit->sink, &event);
}

static void loss_emit(const struct audit_probe *audit, uint64_t count, uint64_t since,
		      const char *reason)
{
	struct event event = event_blank(EVENT_LOSS, FROM_AUDIT, clock_now(), 0, 0);

	event.loss = (struct loss_event){ LOST_EVENTS, count, since, reason };
	if (count)
		event_emit(audit->sink, &event);
}

static void decoded_emit(void *context, const struct event *decoded)
{
	const struct audit_probe *audit = context;
	struct event event = *decoded;
	uint64_t now = clock_now(), wall = g_get_real_time() * NS_PER_US;

	event.id = 0;
	event.time = now - MIN(now, wall - MIN(wall, decoded->time));
	if (event.type != EVENT_PROCESS)
		event_emit(audit->sink, &event);
}

static void record_take(void *decoder, const struct audit_record *record)
{
	audit_decoder_add(decoder, record);
}

static void guard_report_emit(const struct audit_probe *audit, const struct guard_report *report)
{
	static const char *const narrowed[] = {
		[RULES_TERM_AND_KILL] = "to spare the audit log a flood, only SIGTERM and SIGKILL "
					"were audited for a time",
		[RULES_KILL] =
			"to spare the audit log a flood, only SIGKILL was audited for a time",
		[RULES_NONE] = "to spare the audit log a flood, no sends were audited for a time",
	};
	const char *text = narrowed[report->level];

	if (report->stalling)
		text = "no sends were audited for a time, since that could have stalled or "
		       "panicked the host";
	if (report->gone)
		text = "somebody removed our audit rules or turned audit off, so later sends are "
		       "missing";
	if (text)
		blind_spot_emit(audit, 0, text, "--backend bpf");
}

static void guard_listen(struct audit_probe *audit)
{
	struct audit_session *session = &audit->session;
	struct guard_report report;
	ssize_t size = -1;

	while (session->guard >= 0 &&
	       (size = recv(session->guard, &report, sizeof(report), MSG_DONTWAIT)) > 0) {
		session->level = report.level;
		guard_report_emit(audit, &report);
	}
	if (!size && !session_replace_guard(session))
		blind_spot_emit(audit, 0,
				"the audit rules were removed early, since their guard was gone",
				"--backend bpf");
}

static void kernel_losses_check(struct audit_probe *audit, uint64_t now)
{
	struct audit_session *session = &audit->session;
	struct audit_status status;

	if (audit_status_read(session->control, &status))
		return;
	/* With no daemon, the kernel also counts as lost what it did pass on to listeners. */
	if (status.lost > session->status.lost &&
	    (status.pid || status.rate_limit || !status.backlog_wait_time))
		loss_emit(audit, status.lost - session->status.lost, audit->status_read,
			  "the kernel dropped audit records; see auditctl -s");
	session->status.lost = status.lost;
	audit->status_read = now;
}

static void audit_drain(struct probe *probe)
{
	struct audit_probe *audit = (struct audit_probe *)probe;
	uint64_t now = clock_now();
	uint32_t lost = feed_read(&audit->session.feed, record_take, audit->decoder);
	uint64_t fragments = audit_decoder_fragments(audit->decoder);

	loss_emit(audit, lost, audit->drained, "audit records came faster than we read them");
	loss_emit(audit, fragments - audit->fragments, audit->drained, "audit events came in part");
	audit->fragments = fragments;
	audit->drained = now;
	guard_listen(audit);
	if (now - audit->status_read >= STATUS_EVERY)
		kernel_losses_check(audit, now);
}

static void audit_probe_close(struct probe *probe)
{
	struct audit_probe *audit = (struct audit_probe *)probe;
	g_autoptr(GError) error = NULL;

	if (audit->attached) {
		audit->status_read = 0;
		audit_drain(probe);
	}
	if (!session_end(&audit->session, &error))
		command_fail(0, "%s", error->message);
	audit_decoder_free(audit->decoder);
	g_free(audit);
}

static struct probe *audit_probe_open(const struct probe_request *request, GError **error)
{
	struct audit_probe *audit = g_new0(struct audit_probe, 1);

	audit->sink = request->sink;
	audit->decoder = audit_decoder_new((struct event_sink){ decoded_emit, audit });
	if (!session_begin(&audit->session, request->named, error)) {
		audit_probe_close(&audit->probe);
		return NULL;
	}
	audit->probe = (struct probe){ &audit_backend, feed_descriptor(&audit->session.feed) };
	audit->drained = audit->status_read = clock_now();
	return &audit->probe;
}

/* A task is audited only if audit had been on, at least once, before it was created. */
static void older_tasks_note(const struct audit_probe *audit, const struct targets *targets)
{
	uint64_t since = audit->session.audited_since;

	if (!since)
		return;
	blind_spot_emit(
		audit, 0,
		"audit can't see the sends of processes that started before it was first turned on",
		BOOT_REMEDY);

	g_autoptr(GArray) tree = proc_tree(targets->pids, targets->launched ? 0 : targets->count);

	for (guint i = 0; i < tree->len; i++) {
		pid_t pid = g_array_index(tree, pid_t, i);
		struct proc_status status;

		if (!proc_status_read(pid, &status) || status.start_time > since)
			continue;

		g_autofree char *text = g_strdup_printf(
			"%s (pid %d) may predate audit, and is then invisible to it: its own sends "
			"don't show, though sends to it do",
			status.name, pid);

		blind_spot_emit(audit, pid, text, "restart it, or " BOOT_REMEDY);
	}
}

static bool audit_attach(struct probe *probe, const struct targets *targets, GError **error)
{
	struct audit_probe *audit = (struct audit_probe *)probe;
	struct event kernel = event_blank(EVENT_BLIND_SPOT, FROM_AUDIT, clock_now(), 0, 0);

	kernel.via = VIA_KERNEL;
	kernel.blind_spot.text = "audit shows neither handlers nor signals that the kernel makes";
	kernel.blind_spot.remedy = "--backend bpf, or --backend ptrace,audit";
	event_emit(audit->sink, &kernel);
	audit->attached = true;
	if (audit->session.level == RULES_NONE)
		blind_spot_emit(audit, 0,
				"audit shows only the sends that the site's own rules cover",
				"--backend ptrace,audit");
	if (audit->session.sends_excluded)
		blind_spot_emit(audit, 0,
				"one of the site's `never` rules may keep some sends out of audit",
				"auditctl -l lists them; or use --backend bpf");
	older_tasks_note(audit, targets);
	return true;
}

#define COST "a record in the audit log for each signal sent on the host"

const struct backend audit_backend = {
	.name = "audit",
	.cost = { COST, COST, COST },
	.open = audit_probe_open,
	.attach = audit_attach,
	.drain = audit_drain,
	.close = audit_probe_close,
};
