/*
 * The back end of last resort, for the targets' children, programs and exit statuses. It takes the
 * process connector's notices where it may, and polls /proc for what those don't give.
 */
#include "probes/probe.h"
#include "probes/proc/connector.h"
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

/* A process is a zombie, or even gone, a moment before the notice of its exit is sent. */
#define NOTICE_PATIENCE (500 * NS_PER_MS)

struct followed {
	pid_t pid;
	uint64_t start_time;
	int pidfd; /* or -1 */
	char *exe;
	bool launched;
	GHashTable *threads; /* those whose exit is yet to be noticed */
	uint64_t missed_at;  /* when polling first found it ended */
};

struct proc_probe {
	struct probe probe;
	struct probe_request request;
	struct targets targets;
	int connector; /* or -1 */
	uint64_t polled_at;
	GHashTable *followed; /* by pid */
};

static void followed_free(void *data)
{
	struct followed *followed = data;

	descriptor_close(&followed->pidfd);
	g_hash_table_unref(followed->threads);
	g_free(followed->exe);
	g_free(followed);
}

static struct probe *proc_open(const struct probe_request *request, GError **error)
{
	struct proc_probe *proc = g_new0(struct proc_probe, 1);

	proc->probe = (struct probe){ &proc_backend, -1 };
	proc->request = *request;
	proc->connector = -1;
	proc->followed = g_hash_table_new_full(NULL, NULL, NULL, followed_free);
	return &proc->probe;
}

static struct followed *followed_find(const struct proc_probe *proc, pid_t pid)
{
	return g_hash_table_lookup(proc->followed, GINT_TO_POINTER(pid));
}

static struct followed *followed_add(struct proc_probe *proc, pid_t pid, uint64_t start_time)
{
	struct followed *followed = g_new(struct followed, 1);

	*followed = (struct followed){ pid, start_time, .pidfd = -1,
				       .threads = g_hash_table_new(NULL, NULL) };
	g_hash_table_insert(proc->followed, GINT_TO_POINTER(pid), followed);
	return followed;
}

static void process_follow(struct proc_probe *proc, pid_t pid, bool launched)
{
	enum snapshot_part parts = proc->request.depth ? SNAPSHOT_ALL : SNAPSHOT_PROCESS;
	struct proc_status status;

	if (followed_find(proc, pid) || !proc_status_read(pid, &status) ||
	    !proc_snapshot(pid, parts, launched, proc->request.sink))
		return;

	struct followed *followed = followed_add(proc, pid, status.start_time);
	g_autoptr(GArray) threads = proc_threads(pid);

	followed->pidfd = syscall(SYS_pidfd_open, pid, 0);
	followed->exe = proc_link(pid, "exe");
	followed->launched = launched;
	for (guint i = 0; i < threads->len; i++)
		if (g_array_index(threads, pid_t, i) != pid || status.state != 'Z')
			g_hash_table_add(followed->threads,
					 GINT_TO_POINTER(g_array_index(threads, pid_t, i)));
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
	if (proc->request.depth || !targets->launched)
		proc->connector = connector_open();
	/* Hurrying is only for the names of programs that don't live long. */
	probe->fd = proc->request.depth ? proc->connector : -1;
	if (proc->connector < 0 || !proc->request.depth)
		event_emit(proc->request.sink, &event);
	proc->targets = *targets;
	for (size_t i = 0; i < targets->count; i++)
		process_follow(proc, targets->pids[i], targets->launched);
	newcomers_follow(proc);
	return true;
}

static void exec_emit(struct proc_probe *proc, struct followed *followed, uint64_t time)
{
	struct event event = event_blank(EVENT_EXEC, FROM_PROC, time, followed->pid, followed->pid);

	event.via = VIA_EXEC;
	event.exec.identity = proc_identity(followed->pid);
	/* The watch reports a launched command's first exec, which polling could miss. */
	if (!followed->launched)
		event_emit(proc->request.sink, &event);
	followed->launched = false;
	identity_unref(event.exec.identity);
}

static void exec_poll(struct proc_probe *proc, struct followed *followed)
{
	g_autofree char *exe = proc_link(followed->pid, "exe");

	/* Removing the file only appends " (deleted)". */
	if (exe && followed->exe && !g_str_equal(exe, followed->exe) &&
	    !g_str_has_suffix(exe, " (deleted)")) {
		g_free(followed->exe);
		followed->exe = g_steal_pointer(&exe);
		exec_emit(proc, followed, clock_now());
	}
	followed->launched = false;
}

/* Its parent, the watch, knows better how it ended. */
static bool is_command(const struct proc_probe *proc, const struct followed *followed)
{
	return proc->targets.launched && followed->pid == proc->targets.pids[0];
}

static void fork_take(struct proc_probe *proc, const struct fork_proc_event *fork, uint64_t time)
{
	struct followed *child = followed_find(proc, fork->child_tgid);
	struct event event =
		event_blank(EVENT_FORK, FROM_PROC, time, fork->parent_tgid, fork->parent_pid);
	struct proc_status status;

	if (!child && fork->child_pid == fork->child_tgid && proc->request.depth &&
	    followed_find(proc, fork->parent_tgid)) {
		event.fork.child = fork->child_pid;
		event.fork.start_time =
			proc_status_read(fork->child_pid, &status) ? status.start_time : 0;
		event_emit(proc->request.sink, &event);
		child = followed_add(proc, fork->child_pid, event.fork.start_time);
	}
	if (child)
		g_hash_table_add(child->threads, GINT_TO_POINTER(fork->child_pid));
}

static void exit_take(struct proc_probe *proc, const struct exit_proc_event *exit, uint64_t time)
{
	struct followed *followed = followed_find(proc, exit->process_tgid);

	if (!followed ||
	    !g_hash_table_remove(followed->threads, GINT_TO_POINTER(exit->process_pid)) ||
	    g_hash_table_size(followed->threads))
		return;

	struct event event = exit_event_of(FROM_PROC, time, followed->pid, exit->exit_code);

	if (!is_command(proc, followed))
		event_emit(proc->request.sink, &event);
	g_hash_table_remove(proc->followed, GINT_TO_POINTER(event.pid));
}

static void notice_take(void *context, const struct proc_event *notice)
{
	struct proc_probe *proc = context;
	struct followed *followed;

	if (notice->what == PROC_EVENT_FORK)
		fork_take(proc, &notice->event_data.fork, notice->timestamp_ns);
	if (notice->what == PROC_EVENT_EXIT)
		exit_take(proc, &notice->event_data.exit, notice->timestamp_ns);
	if (notice->what == PROC_EVENT_EXEC &&
	    (followed = followed_find(proc, notice->event_data.exec.process_tgid))) {
		/* The thread that called exec has taken the leader's id, and is the only one. */
		g_hash_table_remove_all(followed->threads);
		g_hash_table_add(followed->threads, GINT_TO_POINTER(followed->pid));
		exec_emit(proc, followed, notice->timestamp_ns);
	}
}

/* After a gap the lists of threads can't be trusted, so polling takes over. */
static void notices_read(struct proc_probe *proc)
{
	struct event loss = event_blank(EVENT_LOSS, FROM_PROC, clock_now(), 0, 0);

	if (proc->connector < 0 || connector_read(proc->connector, notice_take, proc))
		return;
	loss.loss = (struct loss_event){
		LOST_EVENTS, 1, proc->polled_at,
		"forks and exits came faster than we read them, and were polled from then on"
	};
	event_emit(proc->request.sink, &loss);
	connector_close(&proc->connector);
	proc->probe.fd = -1;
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
		if (proc->connector < 0)
			exec_poll(proc, followed);
		return false;
	}

	uint64_t now = clock_now();

	followed->missed_at = followed->missed_at ?: now;
	if (proc->connector >= 0 && now - followed->missed_at < NOTICE_PATIENCE)
		return false;
	if (is_command(proc, followed))
		return true;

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
	uint64_t rest = proc->connector >= 0 ? NOTICE_PATIENCE / 2 : 0;

	/* The watch hears of a launched command's end by itself. */
	if (proc->targets.launched && !proc->request.depth)
		rest = NS_PER_S;
	notices_read(proc);
	if (now - proc->polled_at < rest)
		return;
	proc->polled_at = now;
	g_hash_table_foreach_remove(proc->followed, process_has_ended, proc);
	/* Processes also enter a cgroup by being moved. */
	if (proc->connector < 0 || proc->request.wide)
		newcomers_follow(proc);
}

static void proc_close(struct probe *probe)
{
	struct proc_probe *proc = (struct proc_probe *)probe;

	notices_read(proc);
	connector_close(&proc->connector);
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
