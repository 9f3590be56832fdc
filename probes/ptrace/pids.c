/* Pid namespaces, and the identities of tracees and of those who signal them. */
#include "probes/ptrace/pids.h"

#include <sys/stat.h>

#define DEPARTED_MAX 512

/* After this long, its number may have served another process that is gone too. */
#define DEPARTED_NS (2 * NS_PER_S)

/* No stop is served meanwhile. A process that is left out only has fewer senders named. */
#define QUIET_CHECKS_MAX 64

struct departure {
	const struct identity *identity;
	ino_t pid_namespace;
	uint64_t time;
};

ino_t pid_namespace_of(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/ns/pid", pid);
	struct stat link;

	return stat(path, &link) == 0 ? link.st_ino : 0;
}

pid_t inner_tid_of(pid_t tid)
{
	g_autofree char *status = proc_read(tid, "status", NULL);
	char *line = status ? strstr(status, "\nNSpid:\t") : NULL;

	if (!line)
		return 0;
	*strchrnul(line + 1, '\n') = '\0';
	return atoi(strrchr(line, '\t'));
}

static bool shares_our_pids(const struct process *process)
{
	return process->pid_namespace == process->tracer->pid_namespace;
}

/* Like pid_resolve, but in another namespace finds only tracees. */
static pid_t tracee_resolve(const struct process *viewer, pid_t number)
{
	if (shares_our_pids(viewer))
		return number;

	g_autoptr(GList) threads = g_hash_table_get_values(viewer->tracer->threads);

	for (GList *link = threads; link; link = link->next) {
		const struct thread *thread = link->data;

		if (thread->inner_tid == number &&
		    thread->process->pid_namespace == viewer->pid_namespace)
			return thread->tid;
	}
	return 0;
}

pid_t pid_resolve(const struct process *viewer, pid_t number)
{
	pid_t known = number > 0 ? tracee_resolve(viewer, number) : 0;
	struct proc_status status;

	if (known || number <= 0)
		return known;

	g_autoptr(GArray) pids = proc_processes();

	for (guint i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);

		if (pid_namespace_of(pid) == viewer->pid_namespace &&
		    proc_status_read(pid, &status) && status.inner_pid == number)
			return pid;
	}
	return 0;
}

pid_t pid_as_seen(const struct process *sender, const struct process *receiver)
{
	if (sender->pid_namespace == receiver->pid_namespace)
		return sender->inner_pid ?: sender->pid;
	return shares_our_pids(receiver) ? sender->pid : 0;
}

void process_identity_refresh(struct process *process)
{
	const struct identity *fresh = proc_identity_below(
		process->pid, process->identity ? process->identity->parent : NULL);

	process->identity_time = process->tracer->now;
	/* One that is exiting shows less than we knew. */
	if (process->identity && !fresh->cmdline) {
		identity_unref(fresh);
		return;
	}
	identity_unref(process->identity);
	process->identity = fresh;
}

const struct identity *process_identity(struct process *process)
{
	if (!process->identity || process->tracer->now - process->identity_time > NS_PER_S)
		process_identity_refresh(process);
	return process->identity;
}

void process_remember(const struct process *process)
{
	GQueue *departed = &process->tracer->departed;
	const struct departure departure = { identity_ref(process->identity),
					     process->pid_namespace, process->tracer->now };

	g_queue_push_head(departed, g_memdup2(&departure, sizeof(departure)));
	if (departed->length > DEPARTED_MAX) {
		g_autofree struct departure *oldest = g_queue_pop_tail(departed);

		identity_unref(oldest->identity);
	}
}

static const struct identity *departed_find(const struct process *viewer, pid_t number)
{
	for (GList *link = viewer->tracer->departed.head; link; link = link->next) {
		const struct departure *departure = link->data;
		const struct identity *identity = departure->identity;

		if (viewer->tracer->now > departure->time + DEPARTED_NS)
			break;
		if (shares_our_pids(viewer)
			    ? identity->pid == number
			    : identity->inner_pid == number &&
				      departure->pid_namespace == viewer->pid_namespace)
			return identity;
	}
	return NULL;
}

/* A process's status shows only its first thread's own signals. */
bool process_is_quiet(const struct proc_status *status)
{
	g_autoptr(GArray) tids = status->threads > 1 ? proc_threads(status->pid) : NULL;
	struct proc_status thread;

	for (guint i = 0; tids && i < tids->len; i++)
		if (proc_status_read(g_array_index(tids, pid_t, i), &thread) && thread.pending)
			return false;
	return !status->pending;
}

void quiet_processes_note(struct tracer *tracer)
{
	g_autoptr(GList) processes = tracer_processes(tracer);
	uint64_t ticks = proc_ticks_ago(0);
	int checks = QUIET_CHECKS_MAX;

	for (GList *link = processes; link && checks > 0; link = link->next) {
		struct process *process = link->data;
		struct proc_status status;

		checks--;
		if (!proc_status_read(process->pid, &status) || (int)status.threads > checks + 1)
			continue;
		checks -= (int)status.threads - 1;
		if (process_is_quiet(&status)) {
			process->quiet_at[1] = process->quiet_at[0];
			process->quiet_at[0] = ticks;
		}
	}
}

/* At full depth its child's sends are seen. Another thread may be in a stop that we don't know of.
 */
void quiet_parent_note(struct process *parent)
{
	struct proc_status status;

	if ((!parent->tracer->full || parent->attached) && parent->threads.length == 1 &&
	    proc_status_read(parent->pid, &status) && process_is_quiet(&status))
		parent->quiet_time = parent->tracer->now;
}

/* The last look may have come between a thread's taking the signal and our serving its stop. */
static bool may_be_successor(const struct process *receiver, const struct proc_status *holder)
{
	return holder->start_time >= receiver->quiet_at[1];
}

static const struct identity *outsider_identify(struct tracer *tracer,
						const struct proc_status *status)
{
	const struct identity *last = tracer->last_outsider;

	if (!last || last->pid != status->pid || last->start_time != status->start_time ||
	    g_strcmp0(last->comm, status->name)) {
		tracer->last_outsider = proc_identity(status->pid);
		identity_unref(last);
	}
	return identity_ref(tracer->last_outsider);
}

const struct identity *sender_identify(struct process *receiver, pid_t number, uid_t uid,
				       bool deferred)
{
	if (number <= 0)
		return NULL;

	struct process *watched = process_find(receiver->tracer, tracee_resolve(receiver, number));

	if (watched &&
	    (watched == receiver || !deferred || watched->watched_time <= receiver->quiet_time))
		return identity_ref(process_identity(watched));

	const struct identity *departed = departed_find(receiver, number);
	pid_t pid = departed && !watched ? departed->pid : pid_resolve(receiver, number);
	struct identity bare = IDENTITY_UNKNOWN;
	struct proc_status status;
	bool present = pid && proc_status_read(pid, &status) && status.pid == pid;

	if (departed && (!present || status.start_time == departed->start_time))
		return identity_ref(departed);
	if (present && !(deferred && (departed || may_be_successor(receiver, &status))))
		return outsider_identify(receiver->tracer, &status);
	bare.pid = pid;
	bare.inner_pid = shares_our_pids(receiver) ? 0 : number;
	bare.uid = uid;
	return identity_new(&bare);
}
