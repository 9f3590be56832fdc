/* The back end of last resort: it polls /proc for the targets' programs and exit statuses. */
#include "probes/probe.h"
#include "probes/proc/proc.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Linux 6.15's struct pidfd_info, as far as the exit status. */
struct pidfd_facts {
	uint64_t mask;
	uint64_t cgroup;
	uint32_t ids[11];
	int32_t wait_status;
};

#define PIDFD_FACTS _IOWR(0xff, 11, struct pidfd_facts)
#define PIDFD_FACT_EXIT 8

struct followed {
	pid_t pid;
	uint64_t start_time;
	int pidfd; /* or -1 */
	char *exe;
	bool launched;
};

struct proc_probe {
	struct probe probe;
	struct probe_request request;
	struct targets targets;
	uint64_t polled_at;
	GHashTable *followed; /* by pid */
};

static void followed_free(void *data)
{
	struct followed *followed = data;

	descriptor_close(&followed->pidfd);
	g_free(followed->exe);
	g_free(followed);
}

static struct probe *proc_open(const struct probe_request *request, GError **error)
{
	struct proc_probe *proc = g_new0(struct proc_probe, 1);

	proc->probe = (struct probe){ &proc_backend, -1 };
	proc->request = *request;
	proc->followed = g_hash_table_new_full(NULL, NULL, NULL, followed_free);
	return &proc->probe;
}

static void process_follow(struct proc_probe *proc, pid_t pid, bool launched)
{
	enum snapshot_part parts = proc->request.depth ? SNAPSHOT_ALL : SNAPSHOT_PROCESS;
	struct proc_status status;

	if (g_hash_table_contains(proc->followed, GINT_TO_POINTER(pid)) ||
	    !proc_status_read(pid, &status) ||
	    !proc_snapshot(pid, parts, launched, proc->request.sink))
		return;

	struct followed followed = { pid, status.start_time, syscall(SYS_pidfd_open, pid, 0),
				     proc_link(pid, "exe"), launched };

	g_hash_table_insert(proc->followed, GINT_TO_POINTER(pid),
			    g_memdup2(&followed, sizeof(followed)));
}

static void newcomers_follow(struct proc_probe *proc)
{
	g_autoptr(GArray) pids = proc->request.depth ? proc_targets(&proc->targets) : NULL;

	for (size_t i = 0; pids && i < pids->len; i++)
		process_follow(proc, g_array_index(pids, pid_t, i), false);
}

static bool proc_attach(struct probe *probe, const struct targets *targets, GError **error)
{
	struct proc_probe *proc = (struct proc_probe *)probe;
	struct event event = event_blank(EVENT_BLIND_SPOT, FROM_PROC, clock_now(), 0, 0);

	event.blind_spot.text =
		proc->request.depth ? "processes were polled, so short-lived children are missing"
				    : "signals and children's exits were not watched";
	event.blind_spot.remedy = proc->request.depth ? "--backend bpf, or --backend ptrace,audit"
						      : "collect --with-sigwatch";
	event_emit(proc->request.sink, &event);
	proc->targets = *targets;
	for (size_t i = 0; i < targets->count; i++)
		process_follow(proc, targets->pids[i], targets->launched);
	newcomers_follow(proc);
	return true;
}

static void exec_notice(struct proc_probe *proc, struct followed *followed)
{
	g_autofree char *exe = proc_link(followed->pid, "exe");

	/* Removing the file only appends " (deleted)". */
	if (!exe || !followed->exe || g_str_equal(exe, followed->exe) ||
	    g_str_has_suffix(exe, " (deleted)"))
		return;

	struct event event =
		event_blank(EVENT_EXEC, FROM_PROC, clock_now(), followed->pid, followed->pid);

	g_free(followed->exe);
	followed->exe = g_steal_pointer(&exe);
	event.via = VIA_EXEC;
	event.exec.identity = proc_identity(followed->pid);
	/* The watch reports a launched command's first exec, which polling could miss. */
	if (!followed->launched)
		event_emit(proc->request.sink, &event);
	identity_unref(event.exec.identity);
}

/* A zombie shows its status only to those who may trace it, and 0 to the rest. */
static bool zombie_status_is_shown(const struct proc_status *status)
{
	return status->wait_status || !geteuid();
}

static gboolean process_has_ended(void *key, void *value, void *context)
{
	struct followed *followed = value;
	struct proc_probe *proc = context;
	struct pidfd_facts facts = { .mask = PIDFD_FACT_EXIT };
	struct proc_status status;
	bool present = proc_status_read(followed->pid, &status);

	if (!present && errno != ENOENT && errno != ESRCH)
		return false;
	present = present && status.start_time == followed->start_time;
	if (present && !proc_status_is_dead(&status)) {
		exec_notice(proc, followed);
		followed->launched = false;
		return false;
	}
	/* Its parent, the watch, knows better. */
	if (proc->targets.launched && followed->pid == proc->targets.pids[0])
		return true;

	uint64_t now = clock_now();
	struct event event = event_blank(EVENT_EXIT, FROM_PROC, now, followed->pid, followed->pid);

	if (present && (zombie_status_is_shown(&status) ||
			(followed->exe && status.credentials.euid == geteuid())))
		event = exit_event_of(FROM_PROC, now, followed->pid, status.wait_status);
	else if (!ioctl(followed->pidfd, PIDFD_FACTS, &facts) && facts.mask & PIDFD_FACT_EXIT)
		event = exit_event_of(FROM_PROC, now, followed->pid, facts.wait_status);
	event_emit(proc->request.sink, &event);
	return true;
}

static void proc_drain(struct probe *probe)
{
	struct proc_probe *proc = (struct proc_probe *)probe;
	uint64_t now = clock_now();

	/* The watch hears of a launched command's end by itself. */
	if (proc->targets.launched && !proc->request.depth && now - proc->polled_at < NS_PER_S)
		return;
	proc->polled_at = now;
	g_hash_table_foreach_remove(proc->followed, process_has_ended, proc);
	newcomers_follow(proc);
}

static void proc_close(struct probe *probe)
{
	struct proc_probe *proc = (struct proc_probe *)probe;

	g_hash_table_foreach_remove(proc->followed, process_has_ended, proc);
	g_hash_table_unref(proc->followed);
	g_free(proc);
}

const struct backend proc_backend = {
	.name = "proc",
	.open = proc_open,
	.attach = proc_attach,
	.drain = proc_drain,
	.close = proc_close,
};
