/* The kernel answers every refusal to trace with EPERM; this finds out which rule it was. */
#include "probes/ptrace/permission.h"

#include "probes/proc/proc.h"
#include "probes/ptrace/channel.h"
#include "probes/ptrace/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define WITHOUT_PTRACE "run as root to watch it without ptrace"

enum yama_scope {
	YAMA_DESCENDANTS = 1,
	YAMA_ADMINISTRATORS = 2,
	YAMA_NOBODY = 3,
};

static bool we_have(int capability)
{
	struct proc_status self;

	return proc_status_read(getpid(), &self) &&
	       self.credentials.capabilities & 1ULL << capability;
}

static int yama_scope(void)
{
	g_autofree char *text = NULL;

	return g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &text, NULL, NULL)
		       ? atoi(text)
		       : 0;
}

/* The rules of the host, which apply whatever the target. */
static char *host_refusal(int code, bool own_child)
{
	int scope = yama_scope();
	bool privileged = we_have(CAP_SYS_PTRACE);

	if (scope >= YAMA_NOBODY)
		return g_strdup(
			"Yama forbids ptrace until the next boot (kernel.yama.ptrace_scope is "
			"3); " WITHOUT_PTRACE);
	if (scope == YAMA_ADMINISTRATORS && !privileged)
		return g_strdup(
			"Yama keeps ptrace for root (kernel.yama.ptrace_scope is 2); use sudo, "
			"or: sudo sysctl kernel.yama.ptrace_scope=0");
	if (scope == YAMA_DESCENDANTS && !privileged && !own_child)
		return g_strdup(
			"Yama forbids attaching (kernel.yama.ptrace_scope is 1); launch the "
			"command under sigwatch, use sudo, or: sudo sysctl "
			"kernel.yama.ptrace_scope=0");
	if (prctl(PR_GET_SECCOMP) > 0)
		return g_strdup_printf(
			"%s, probably by the seccomp filter that sigwatch runs under; "
			"start its container with --cap-add SYS_PTRACE",
			g_strerror(code));
	return g_strdup_printf("%s, by a security module or a user namespace; see dmesg",
			       g_strerror(code));
}

/* Any thread's tracer is in the way. */
static pid_t tracer_of(pid_t pid)
{
	g_autoptr(GArray) tids = proc_threads(pid);
	struct proc_status status;

	for (guint i = 0; i < tids->len; i++)
		if (proc_status_read(g_array_index(tids, pid_t, i), &status) && status.tracer)
			return status.tracer;
	return 0;
}

static char *tracer_refusal(pid_t tracer)
{
	struct proc_status status = { .name = "a process", .pid = tracer };

	proc_status_read(tracer, &status);
	return g_strdup_printf("%s (pid %d) is already tracing it; " WITHOUT_PTRACE, status.name,
			       status.pid);
}

static char *target_refusal(const struct proc_status *target, int code)
{
	const struct credentials_event *theirs = &target->credentials;
	pid_t tracer = tracer_of(target->pid);
	struct proc_status self;

	if (target->kernel_thread)
		return g_strdup("it is a kernel thread");
	if (code == ESRCH)
		return g_strdup("it has ended");
	if (tracer)
		return tracer_refusal(tracer);
	if (we_have(CAP_SYS_PTRACE) || !proc_status_read(getpid(), &self))
		return host_refusal(code, false);
	if (theirs->uid != getuid() || theirs->euid != getuid())
		return g_strdup_printf("it belongs to another user (uid %u); use sudo",
				       theirs->uid != getuid() ? theirs->uid : theirs->euid);
	if (theirs->gid != getgid() || theirs->egid != getgid())
		return g_strdup_printf("it runs in another group (gid %u); use sudo",
				       theirs->gid != getgid() ? theirs->gid : theirs->egid);
	if (!theirs->dumpable)
		return g_strdup(
			"it is not dumpable, having changed user or asked for that; use sudo");
	if (theirs->capabilities & ~self.credentials.capabilities)
		return g_strdup("it has capabilities that sigwatch lacks; use sudo");
	return host_refusal(code, false);
}

bool refusal_explain(pid_t pid, int code, GError **error)
{
	struct proc_status target;

	if (!proc_status_read(pid, &target))
		return fail(error, ESRCH, "can't attach to %d: there is no such process", pid);

	g_autofree char *reason = target_refusal(&target, code);

	return fail(error, code, "can't attach to %d (%s): %s", pid, target.name, reason);
}

/* Exits, once `gate` is closed, with what installing the filter gave. */
[[noreturn]] static void trial_run(const int *gate, GBytes *filter)
{
	char byte;

	close(gate[1]);
	while (read(gate[0], &byte, 1) < 0 && errno == EINTR)
		;
	_exit(filter ? filter_install(filter) : 0);
}

bool tracing_try(GBytes *filter, GError **error)
{
	int gate[2], status = 0;

	if (pipe2(gate, O_CLOEXEC) < 0)
		return fail_errno(error, "can't try ptrace");

	pid_t child = fork();

	if (child == 0)
		trial_run(gate, filter);

	int code = child < 0 || ptrace(PTRACE_SEIZE, child, 0, 0) < 0 ? errno : 0;
	pid_t tracer = code ? tracer_of(child) : 0;

	close(gate[0]);
	close(gate[1]);
	if (child < 0)
		return fail(error, code, "can't try ptrace: %s", g_strerror(code));
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status))
		ptrace(PTRACE_CONT, child, 0, 0);
	if (code) {
		g_autofree char *reason =
			tracer ? tracer_refusal(tracer) : host_refusal(code, true);

		return fail(error, code, "can't trace even a child of our own: %s", reason);
	}
	return !status ||
	       fail(error, EPERM, "can't install a seccomp filter: %s; use --depth light",
		    WIFEXITED(status) ? g_strerror(WEXITSTATUS(status))
				      : "the attempt is fatal here");
}

/* What `path` should give beyond `have`, as words for a message; or NULL. */
static const char *privilege_lacking(const char *path, const struct credentials_event *have)
{
	struct vfs_ns_cap_data granted = { 0 };
	struct statvfs mount;
	struct stat file;
	char start[2] = "";

	if (stat(path, &file) < 0)
		return NULL;
	getxattr(path, "security.capability", &granted, sizeof(granted));

	uint64_t permitted = granted.data[0].permitted | (uint64_t)granted.data[1].permitted << 32;
	const char *lacking = NULL;

	if (file.st_mode & S_ISUID && file.st_uid != have->euid)
		lacking = "is set-user-id";
	else if (file.st_mode & S_ISGID && file.st_mode & S_IXGRP && file.st_gid != have->egid)
		lacking = "is set-group-id";
	else if (granted.magic_etc & VFS_CAP_FLAGS_EFFECTIVE && permitted & ~have->capabilities)
		lacking = "has file capabilities";
	if (!lacking || (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID) ||
	    !S_ISREG(file.st_mode))
		return NULL;

	/* The kernel ignores these bits on a script. */
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return read(fd, start, sizeof(start)) == 2 && !memcmp(start, "#!", 2) ? NULL : lacking;
}

bool tracing_strips_privilege(bool filtered)
{
	return !we_have(CAP_SYS_PTRACE) || (filtered && !we_have(CAP_SYS_ADMIN));
}

bool privilege_check(const char *program, bool filtered, GError **error)
{
	struct proc_status self;

	/* With no_new_privs, it would gain nothing without us either. */
	if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) > 0 || !proc_status_read(getpid(), &self) ||
	    !tracing_strips_privilege(filtered))
		return true;

	const char *lacking = privilege_lacking(program, &self.credentials);

	return !lacking ||
	       fail(error, EPERM, "%s %s, and would run without that privilege when traced; %s",
		    program, lacking, we_have(CAP_SYS_PTRACE) ? "use --depth light" : "use sudo");
}

bool privilege_was_withheld(pid_t pid, const struct credentials_event *credentials)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/exe", pid);

	return privilege_lacking(path, credentials);
}
