/* Finds out which of the kernel's many checks refused a perf event. */
#include "probes/perf/access.h"

#include "probes/perf/open.h"
#include "probes/proc/proc.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <unistd.h>

#define PERF_CAPABILITIES (1ULL << CAP_SYS_ADMIN | 1ULL << CAP_PERFMON)

/* The highest perf_event_paranoid at which an ordinary user may sample these. */
#define PARANOID_OWN_PROCESS 2
#define PARANOID_ANY_PROCESS 0

static bool event_opens(pid_t pid, bool kernel)
{
	struct perf_event_attr attr = perf_attr_idle();

	attr.exclude_kernel = !kernel;

	auto_close int fd = perf_open_fitted(&attr, pid, sched_getcpu());

	return fd >= 0;
}

bool perf_access_check(pid_t pid, bool *kernel, GError **error)
{
	*kernel = event_opens(pid, true);
	return *kernel || event_opens(pid, false) || perf_refusal(pid, errno, error);
}

/* NULL if nothing about the process itself stands in the way. */
static char *process_obstacle(pid_t pid)
{
	struct proc_status target;

	if (pid <= 0 || !proc_status_read(pid, &target))
		return NULL;

	const struct credentials_event *owner = &target.credentials;

	if (owner->uid != getuid() || owner->euid != getuid())
		return g_strdup_printf("it runs as user %u; run as that user or as root",
				       owner->euid != getuid() ? owner->euid : owner->uid);
	if (owner->gid != getgid() || owner->egid != getgid())
		return g_strdup_printf("it runs with group %u; run with that group or as root",
				       owner->egid != getgid() ? owner->egid : owner->gid);
	if (owner->capabilities && getuid())
		return g_strdup("it has capabilities that we lack; run as root");
	if (!owner->dumpable)
		return g_strdup("it is not dumpable, as after a change of user; run as root");
	return NULL;
}

static char *denial_reason(pid_t pid, int code)
{
	long allowed = pid == PERF_ANY_PROCESS ? PARANOID_ANY_PROCESS : PARANOID_OWN_PROCESS;
	long paranoid = perf_setting("paranoid", allowed);
	struct proc_status self = { 0 };

	proc_status_read(getpid(), &self);

	bool capable = self.credentials.capabilities & PERF_CAPABILITIES;
	/* The kernel's own checks say EACCES, and container runtimes' filters EPERM or ENOSYS. */
	bool filtered = self.seccomp_mode && code != EACCES;

	if (filtered)
		return g_strdup("a seccomp filter denies perf_event_open; start the container "
				"with --cap-add PERFMON, or sample from the host");
	if (code == ENOSYS)
		return g_strdup("this kernel has no perf events (CONFIG_PERF_EVENTS)");
	if (paranoid > allowed && !capable)
		return g_strdup_printf("kernel.perf_event_paranoid is %ld; run as root, or "
				       "`sudo sysctl kernel.perf_event_paranoid=%ld`",
				       paranoid, allowed);
	return process_obstacle(pid)
		       ?: g_strdup("a security module or a user namespace denies perf events; "
				   "run as root on the host");
}

static char *refusal_reason(pid_t pid, int code)
{
	switch (code) {
	case EACCES:
	case EPERM:
	case ENOSYS:
		return denial_reason(pid, code);
	case EMFILE:
		return g_strdup("each thread needs a descriptor for each CPU; raise `ulimit -Hn`, "
				"or use --cgroup");
	case ESRCH:
		return g_strdup("it has ended");
	default:
		return g_strconcat("perf_event_open: ", g_strerror(code), NULL);
	}
}

bool perf_refusal(pid_t pid, int code, GError **error)
{
	g_autofree char *reason = refusal_reason(pid, code);
	struct proc_status target;

	if (pid == PERF_ANY_PROCESS)
		return fail(error, code, "can't sample a cgroup or the whole host: %s", reason);
	if (pid && proc_status_read(pid, &target))
		return fail(error, code, "can't sample %d (%s): %s", pid, target.name, reason);
	if (pid)
		return fail(error, code, "can't sample %d: %s", pid, reason);
	return fail(error, code, "can't sample: %s", reason);
}
