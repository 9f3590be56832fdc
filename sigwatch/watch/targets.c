/* Finds and checks the processes or the cgroup to attach to. */
#include "sigwatch/watch/targets.h"

#include "probes/proc/proc.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

static void pid_add(struct target_set *set, pid_t pid)
{
	for (size_t i = 0; i < set->pids->len; i++)
		if (g_array_index(set->pids, pid_t, i) == pid)
			return;
	g_array_append_val(set->pids, pid);
	set->targets.pids = (const pid_t *)set->pids->data;
	set->targets.count = set->pids->len;
}

/* A thread's id stands for its process. */
static bool pid_resolve(struct target_set *set, pid_t pid, GError **error)
{
	struct proc_status status;

	if (!proc_status_read(pid, &status))
		return fail(error, ESRCH,
			    "can't attach to %d: there is no such process, or it is "
			    "hidden from this user; check the pid with ps",
			    pid);
	if (proc_status_is_dead(&status))
		return fail(error, ESRCH,
			    "can't attach to %d (%s): it has already ended; try "
			    "`sigwatch explain --pid %d`",
			    pid, status.name, pid);
	if (status.pid == getpid())
		return fail(error, EINVAL, "can't attach to %d: that is this recorder", pid);
	pid_add(set, status.pid);
	return true;
}

/* The kernel keeps only 15 bytes of a name, so the program's file name counts too. */
static bool process_is_named(const struct proc_status *status, const char *name)
{
	g_autofree char *exe = proc_link(status->pid, "exe");
	const char *file = exe ? strrchr(exe, '/') : NULL;

	return g_str_equal(status->name, name) || (file && g_str_equal(file + 1, name));
}

static bool name_resolve(struct target_set *set, const char *name, GError **error)
{
	g_autoptr(GArray) everyone = proc_processes();
	struct proc_status status;

	for (size_t i = 0; i < everyone->len; i++)
		if (proc_status_read(g_array_index(everyone, pid_t, i), &status) &&
		    status.pid != getpid() && !proc_status_is_dead(&status) &&
		    process_is_named(&status, name))
			pid_add(set, status.pid);
	return set->pids->len ||
	       fail(error, ESRCH, "no process is named '%s'; `ps -eo pid,comm` lists the names",
		    name);
}

static bool cgroup_resolve(struct target_set *set, const char *name, GError **error)
{
	static const char *const roots[] = { "", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/" };
	struct statfs status;

	for (size_t i = 0; i < G_N_ELEMENTS(roots); i++) {
		g_autofree char *path = g_strconcat(roots[i], name, "/.", NULL);

		if (!statfs(path, &status) && status.f_type == CGROUP2_SUPER_MAGIC) {
			set->targets.cgroup = set->cgroup = g_canonicalize_filename(path, NULL);
			return true;
		}
	}
	return fail(error, ENOENT,
		    "there is no cgroup %s in the v2 hierarchy; give the path that "
		    "follows 0:: in /proc/PID/cgroup",
		    name);
}

bool target_set_resolve(struct target_set *set, const struct watch_options *options, GError **error)
{
	set->pids = g_array_new(false, false, sizeof(pid_t));
	set->targets.all = options->all;
	for (size_t i = 0; options->pids && i < options->pids->len; i++)
		if (!pid_resolve(set, g_array_index(options->pids, pid_t, i), error))
			return false;
	if (options->name)
		return name_resolve(set, options->name, error);
	return !options->cgroup || cgroup_resolve(set, options->cgroup, error);
}

void target_set_launched(struct target_set *set, pid_t pid)
{
	pid_add(set, pid);
	set->targets.launched = true;
}

void target_set_clear(struct target_set *set)
{
	g_array_unref(set->pids);
	g_free(set->cgroup);
}
