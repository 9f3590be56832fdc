/* Tries each back end and each kind of sampling, with the code that the recorders use. */
#include "sigwatch/commands/doctor_checks.h"

#include "probes/audit/session.h"
#include "probes/perf/access.h"
#include "probes/perf/open.h"
#include "probes/perf/rings.h"
#include "probes/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The kernel gives the host's own namespaces fixed inode numbers. */
#define HOST_PID_NAMESPACE 0xEFFFFFFC
#define HOST_USER_NAMESPACE 0xEFFFFFFD

/* What `collect` needs on each CPU to keep whole stacks at its default rate. */
#define RING_BYTES (512 << 10)

/* `collect` opens a descriptor for each thread on each CPU. */
#define THREADS_EXPECTED 256

static void event_discard(void *context, const struct event *event)
{
}

/* With `targets`, attaches to them as well. */
static bool backend_try(const struct backend *backend, enum depth depth,
			const struct targets *targets, GError **error)
{
	const struct probe_request request = { .depth = depth,
					       .program = targets ? NULL : "/bin/true",
					       .sink = { event_discard } };
	struct probe *probe = backend->open(&request, error);
	bool works = probe && (!targets || backend->attach(probe, targets, error));

	if (probe)
		backend->close(probe);
	return works;
}

/* Full depth would slow every system call on the host for a moment. */
static bool bpf_try(GError **error)
{
	return backend_try(&bpf_backend, DEPTH_LIGHT, NULL, error);
}

static bool launch_try(GError **error)
{
	return backend_try(&ptrace_backend, DEPTH_FULL, NULL, error);
}

/* A child of ours is no descendant of the keeper's, so the rules for strangers apply to it. */
static bool attach_try(GError **error)
{
	int lifeline[2];
	char byte;

	if (pipe2(lifeline, O_CLOEXEC) < 0)
		return fail_errno(error, "can't make a process to attach to");

	pid_t child = fork();

	if (child == 0) {
		close(lifeline[1]);
		_exit(read(lifeline[0], &byte, 1) != 0);
	}

	const struct targets targets = { .pids = &child, .count = 1 };
	bool works = child > 0 ? backend_try(&ptrace_backend, DEPTH_LIGHT, &targets, error)
			       : fail_errno(error, "can't make a process to attach to");

	close(lifeline[0]);
	close(lifeline[1]);
	if (child > 0)
		waitpid(child, NULL, 0);
	return works;
}

static bool sampling_try(GError **error)
{
	bool kernel;

	return perf_access_check(0, &kernel, error);
}

static bool kernel_sampling_try(GError **error)
{
	bool kernel;

	return perf_access_check(0, &kernel, error) &&
	       (kernel ||
		fail(error, EACCES,
		     "kernel.perf_event_paranoid is %ld; sudo sysctl kernel.perf_event_paranoid=1",
		     perf_setting("paranoid", 2)));
}

static bool host_sampling_try(GError **error)
{
	bool kernel;

	return perf_access_check(PERF_ANY_PROCESS, &kernel, error);
}

static bool locked_memory_try(GError **error)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .size = sizeof(attr),
					      .config = PERF_COUNT_SW_CPU_CLOCK,
					      .disabled = true,
					      .exclude_kernel = true };

	if (!sampling_try(error))
		return false;

	struct rings *rings = rings_open(&attr, 0, RING_BYTES, error);

	if (!rings)
		return false;

	size_t size = rings_size(rings);

	rings_close(rings);
	return size >= RING_BYTES || fail(error, EPERM,
					  "only %zu KiB can be locked for each CPU, of %d; sudo "
					  "sysctl kernel.perf_event_mlock_kb=2052",
					  size >> 10, RING_BYTES >> 10);
}

static bool descriptors_try(GError **error)
{
	unsigned int wanted = THREADS_EXPECTED * g_get_num_processors();
	struct rlimit limit;

	return (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_max >= wanted) ||
	       fail(error, EMFILE,
		    "the hard limit is %ju descriptors; sudo prlimit --pid $$ --nofile=%u",
		    (uintmax_t)limit.rlim_max, wanted);
}

static bool namespace_is(const char *path, ino_t host)
{
	struct stat link;

	return stat(path, &link) < 0 || link.st_ino == host;
}

static bool host_view_try(GError **error)
{
	if (!namespace_is("/proc/self/ns/user", HOST_USER_NAMESPACE))
		return fail(
			error, EPERM,
			"this is a user namespace, whose root may not use BPF or audit; run on the "
			"host, or: docker run --userns=host --pid=host --privileged");
	return namespace_is("/proc/self/ns/pid", HOST_PID_NAMESPACE) ||
	       fail(error, EPERM,
		    "this is a pid namespace, as in a container; run on the host, or: docker run "
		    "--pid=host");
}

const struct doctor_check doctor_checks[] = {
	{ "bpf", bpf_try, "watch every signal at its source, stopping nothing",
	  "who sent SIGKILL, the OOM killer, --all and --cgroup", "sudo sigwatch -- CMD", "bpf" },
	{ "ptrace-launch", launch_try, "watch a command without root",
	  "everything but exit statuses, unless bpf works", NULL, "ptrace" },
	{ "ptrace-attach", attach_try, "watch a running process of yours without root",
	  "--pid and --name, unless bpf works" },
	{ "audit", audit_rules_allowed, "name every sender without BPF (--backend ptrace,audit)",
	  "who sent SIGKILL or signal 0, unless bpf works",
	  "sudo sigwatch --backend ptrace,audit -- CMD" },
	{ "perf", sampling_try, "profile your own processes", "all that collect samples" },
	{ "perf-kernel", kernel_sampling_try, "include their time in the kernel",
	  "system calls and page faults in profiles" },
	{ "perf-host", host_sampling_try, "profile a cgroup or the whole host",
	  "collect --all and --cgroup" },
	{ "locked-memory", locked_memory_try, "copy whole stacks with each sample",
	  "the outer frames of deep stacks" },
	{ "descriptors", descriptors_try, "profile hundreds of threads",
	  "large running processes" },
	{ "host-view", host_view_try, "see processes outside a container",
	  "targets and senders outside this container" },
};

const size_t doctor_check_count = G_N_ELEMENTS(doctor_checks);
