/* Opens an event for each CPU on each thread, cgroup or host, and leads it to that CPU's ring. */
#include "collector/sampler/counters.h"

#include "probes/perf/access.h"
#include "probes/perf/open.h"
#include "probes/proc/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A thread born during one pass has mostly inherited; it is the others that the next one finds. */
#define ATTACH_PASSES_MAX 8

#define NO_PROGRAM (-1)

struct counters {
	GMutex lock;
	struct perf_event_attr attr;
	const struct rings *rings;
	GArray *fds;
	struct event_sink sink;
	int program;
	uint64_t lost; /* by events that are closed */
};

static void fd_close(void *fd)
{
	descriptor_close(fd);
}

struct counters *counters_new(const struct plan *plan, struct event_sink sink)
{
	struct counters *counters = g_new0(struct counters, 1);

	counters->attr = plan->attr;
	counters->attr.disabled = 0;
	counters->sink = sink;
	counters->rings = plan->rings;
	counters->fds = g_array_new(false, false, sizeof(int));
	g_array_set_clear_func(counters->fds, fd_close);
	counters->program = NO_PROGRAM;
	return counters;
}

void counters_free(struct counters *counters)
{
	g_array_unref(counters->fds);
	g_free(counters);
}

static void each_ioctl(const struct counters *counters, unsigned long request, int argument)
{
	for (guint at = 0; at < counters->fds->len; at++)
		ioctl(g_array_index(counters->fds, int, at), request, argument);
}

static uint64_t counter_lost(int fd)
{
	struct {
		uint64_t value, lost;
	} reading = { 0 };

	return read(fd, &reading, sizeof(reading)) == sizeof(reading) ? reading.lost : 0;
}

/* False with errno. */
static bool each_cpu_open(struct counters *counters, const struct perf_event_attr *attr, pid_t pid,
			  unsigned long flags)
{
	for (size_t ring = 0; ring < rings_count(counters->rings); ring++) {
		int fd = perf_open(attr, pid, rings_cpu(counters->rings, ring), flags);

		if (fd < 0)
			return false;
		g_array_append_val(counters->fds, fd);
		if (!rings_connect(counters->rings, ring, fd))
			return false;
		if (counters->program != NO_PROGRAM)
			ioctl(fd, PERF_EVENT_IOC_SET_BPF, counters->program);
	}
	return true;
}

/* Opens events on the threads that are not yet in `seen`. False with errno. */
static bool process_attach(struct counters *counters, pid_t pid, GHashTable *seen)
{
	g_autoptr(GArray) tids = proc_threads(pid);

	for (guint at = 0; at < tids->len; at++) {
		pid_t tid = g_array_index(tids, pid_t, at);

		if (g_hash_table_add(seen, GINT_TO_POINTER(tid)) &&
		    !each_cpu_open(counters, &counters->attr, tid, 0) && errno != ESRCH)
			return false;
	}
	return true;
}

static bool pids_contain(const pid_t *pids, size_t count, pid_t pid)
{
	while (count && pids[count - 1] != pid)
		count--;
	return count;
}

static void refusal_report(const struct counters *counters, pid_t pid)
{
	g_autoptr(GError) error = NULL;

	perf_refusal(pid, EACCES, &error);

	g_autofree char *text = g_strdup_printf("the descendant %d is not sampled", pid);

	plan_blind_spot(counters->sink, text, error->message);
}

/*
 * The kernel can't attach to a whole process at once. A descendant that is closed to us, such as a
 * set-user-id helper, is left out. `pids` themselves must work, unless they are only being
 * `renewed`.
 */
static bool tree_attach(struct counters *counters, const pid_t *pids, size_t count, bool renewed,
			GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) refused = g_hash_table_new(NULL, NULL);

	for (int pass = 0; pass < ATTACH_PASSES_MAX; pass++) {
		g_autoptr(GArray) tree = proc_tree(pids, count);
		guint before = g_hash_table_size(seen);

		for (guint at = 0; at < tree->len; at++) {
			pid_t pid = g_array_index(tree, pid_t, at);

			if (process_attach(counters, pid, seen) || (renewed && errno == EACCES))
				continue;
			if (errno != EACCES || pids_contain(pids, count, pid))
				return perf_refusal(pid, errno, error);
			if (g_hash_table_add(refused, GINT_TO_POINTER(pid)))
				refusal_report(counters, pid);
		}
		if (g_hash_table_size(seen) == before)
			break;
	}
	return true;
}

static bool child_attach(struct counters *counters, pid_t pid, GError **error)
{
	struct perf_event_attr attr = counters->attr;

	attr.enable_on_exec = 1;
	attr.disabled = 1;
	return each_cpu_open(counters, &attr, pid, 0) || perf_refusal(pid, errno, error);
}

static bool cgroup_attach(struct counters *counters, const char *path, GError **error)
{
	auto_close int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return fail_errno(error, "can't open the cgroup %s", path);
	if (each_cpu_open(counters, &counters->attr, folder, PERF_FLAG_PID_CGROUP))
		return true;
	if (errno == ENOENT || errno == EBADF || errno == EINVAL)
		return fail(error, errno,
			    "can't sample the cgroup %s: perf events are not in its hierarchy; "
			    "use --pid or --all",
			    path);
	return perf_refusal(PERF_ANY_PROCESS, errno, error);
}

bool counters_open(struct counters *counters, const struct targets *targets, GError **error)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&counters->lock);

	if (targets->cgroup)
		return cgroup_attach(counters, targets->cgroup, error);
	if (targets->all)
		return each_cpu_open(counters, &counters->attr, PERF_ANY_PROCESS, 0) ||
		       perf_refusal(PERF_ANY_PROCESS, errno, error);
	if (targets->launched)
		return child_attach(counters, targets->pids[0], error);
	return tree_attach(counters, targets->pids, targets->count, false, error);
}

/* An event hangs up once its thread, and all that inherited from it, are gone or have shed it. */
static void hung_up_close(struct counters *counters)
{
	for (guint at = counters->fds->len; at--;) {
		struct pollfd event = { g_array_index(counters->fds, int, at) };

		if (poll(&event, 1, 0) == 1 && event.revents & POLLHUP) {
			counters->lost += counter_lost(event.fd);
			g_array_remove_index_fast(counters->fds, at);
		}
	}
}

bool counters_resume(struct counters *counters, pid_t pid, GError **error)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&counters->lock);

	hung_up_close(counters);

	guint before = counters->fds->len;

	return tree_attach(counters, &pid, 1, false, error) &&
	       (counters->fds->len > before || perf_refusal(pid, ESRCH, error));
}

/*
 * A thread takes the program when it inherits an event, so those already born need new events.
 * None may fire until all are open, since its first sample retires the thread's older event.
 */
static bool events_replace(struct counters *counters, const GArray *living)
{
	guint old = counters->fds->len;

	counters->attr.disabled = 1;

	bool opened = tree_attach(counters, (const pid_t *)living->data, living->len, true, NULL);

	counters->attr.disabled = 0;
	if (!opened) {
		g_array_set_size(counters->fds, old);
		return false;
	}
	each_ioctl(counters, PERF_EVENT_IOC_ENABLE, 0);
	for (guint at = 0; at < old; at++)
		counters->lost += counter_lost(g_array_index(counters->fds, int, at));
	g_array_remove_range(counters->fds, 0, old);
	return true;
}

bool counters_set_program(struct counters *counters, int program, const GArray *living)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&counters->lock);

	if (counters->program == program || counters->attr.disabled)
		return true;
	counters->program = program;
	if (counters->attr.inherit && counters->fds->len)
		return events_replace(counters, living);
	each_ioctl(counters, PERF_EVENT_IOC_SET_BPF, program);
	return true;
}

uint64_t counters_disable(struct counters *counters)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&counters->lock);
	uint64_t lost = counters->lost;

	counters->attr.disabled = 1;
	each_ioctl(counters, PERF_EVENT_IOC_DISABLE, 0);
	for (guint at = 0; at < counters->fds->len; at++)
		lost += counter_lost(g_array_index(counters->fds, int, at));
	return lost;
}
