/* Reads a process's status, identity and relatives from /proc. */
#include "probes/proc/proc.h"

#include "probes/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROC_FILE_MAX (64U << 20)
#define KERNEL_THREAD_FLAG 0x00200000

static char *path_read(const char *path, size_t *size, uid_t *owner)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	char buffer[4096];
	ssize_t length = 0;

	if (fd < 0 || (owner && fstat(fd, &status)))
		return NULL;

	GString *text = g_string_new(NULL);

	while (text->len < PROC_FILE_MAX && (length = read(fd, buffer, sizeof(buffer))) > 0)
		g_string_append_len(text, buffer, length);
	if (size)
		*size = text->len;
	if (owner)
		*owner = status.st_uid;
	return g_string_free(text, length < 0);
}

char *proc_read(pid_t pid, const char *name, size_t *size)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);

	return path_read(path, size, NULL);
}

char *proc_link(pid_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);

	return g_file_read_link(path, NULL);
}

char *proc_descriptor_object(pid_t pid, int fd)
{
	g_autofree char *name = g_strdup_printf("fd/%d", fd);

	return proc_link(pid, name);
}

/* The number in column `column` (from 0) of the line that `key`, with its newline, starts. */
static uint64_t status_number(const char *text, const char *key, int column, int base)
{
	const char *at = strstr(text, key);
	uint64_t value = 0;

	if (at)
		at += strlen(key);
	for (; at && column >= 0 && *at != '\n'; column--)
		value = strtoull(at, (char **)&at, base);
	return value;
}

static bool stat_parse(const char *text, struct proc_status *status)
{
	/* The name can hold anything, brackets included. */
	const char *name = strchr(text, '('), *at = strrchr(text, ')');

	if (!name || !at || strlen(at) < 4)
		return false;
	g_strlcpy(status->name, name + 1, MIN((size_t)(at - name), sizeof(status->name)));
	status->state = at[2];
	at += 3;

	uint64_t column[53] = { 0 }; /* numbered as in proc(5) */

	for (size_t i = 4; i < G_N_ELEMENTS(column); i++)
		column[i] = strtoull(at, (char **)&at, 10);
	status->parent = column[4];
	status->group = column[5];
	status->session = column[6];
	status->terminal = column[7];
	status->kernel_thread = column[9] & KERNEL_THREAD_FLAG;
	status->threads = column[20];
	status->start_time = column[22];
	status->wait_status = column[52];
	return true;
}

bool proc_status_read(pid_t tid, struct proc_status *status)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", tid);
	g_autofree char *stat_name = g_strdup_printf("task/%d/stat", tid);
	uid_t owner;
	g_autofree char *text = path_read(path, NULL, &owner);
	g_autofree char *stat = text ? proc_read(tid, stat_name, NULL) : NULL;

	*status = (struct proc_status){ 0 };
	if (!stat || !stat_parse(stat, status))
		return false;
	status->pid = status_number(text, "\nTgid:", 0, 10);
	status->tracer = status_number(text, "\nTracerPid:", 0, 10);
	status->inner_pid = status_number(text, "\nNStgid:", 32, 10);
	if (status->inner_pid == status->pid)
		status->inner_pid = 0;
	status->credentials = (struct credentials_event){
		.uid = status_number(text, "\nUid:", 0, 10),
		.euid = status_number(text, "\nUid:", 1, 10),
		.gid = status_number(text, "\nGid:", 0, 10),
		.egid = status_number(text, "\nGid:", 1, 10),
		.capabilities = status_number(text, "\nCapEff:", 0, 16),
	};
	/* The files of a process that is not dumpable belong to root. */
	status->credentials.dumpable = owner == status->credentials.euid;
	status->blocked = status_number(text, "\nSigBlk:", 0, 16);
	status->pending =
		status_number(text, "\nSigPnd:", 0, 16) | status_number(text, "\nShdPnd:", 0, 16);
	status->ignored = status_number(text, "\nSigIgn:", 0, 16);
	status->caught = status_number(text, "\nSigCgt:", 0, 16);
	status->switches = status_number(text, "\nvoluntary_ctxt_switches:", 0, 10) +
			   status_number(text, "\nnonvoluntary_ctxt_switches:", 0, 10);
	status->seccomp_mode = status_number(text, "\nSeccomp:", 0, 10);
	return true;
}

/* Its place in the unified hierarchy, or on a host without one in systemd's. */
static char *cgroup_read(pid_t pid)
{
	g_autofree char *text = proc_read(pid, "cgroup", NULL);
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
	const char *found = NULL;

	for (char **line = lines; *line; line++)
		if (g_str_has_prefix(*line, "0::") || (!found && strstr(*line, ":name=systemd:")))
			found = strchr(strchr(*line, ':') + 1, ':') + 1;
	return g_strdup(found);
}

static int ancestor_count(const struct identity *identity)
{
	return identity->parent ? 1 + ancestor_count(identity->parent) : 0;
}

static const struct identity *identity_read(pid_t pid, int ancestors, const struct identity *parent)
{
	struct identity draft = IDENTITY_UNKNOWN;
	struct proc_status status;

	draft.pid = pid;
	if (!proc_status_read(pid, &status) ||
	    (status.pid != pid && !proc_status_read(status.pid, &status)))
		return identity_new(&draft);

	size_t size = 0;
	g_autofree char *arguments = proc_read(status.pid, "cmdline", &size);
	g_auto(GStrv) cmdline = cmdline_split(arguments, arguments ? size : 0);
	g_autofree char *exe = proc_link(status.pid, "exe");
	g_autofree char *cgroup = cgroup_read(status.pid);
	g_autofree char *login = proc_read(status.pid, "loginuid", NULL);

	draft.pid = status.pid;
	draft.inner_pid = status.inner_pid;
	draft.start_time = status.start_time;
	draft.uid = status.credentials.uid;
	draft.login_uid = login ? strtoul(login, NULL, 10) : UID_UNKNOWN;
	draft.comm = status.name;
	draft.exe = exe;
	draft.cmdline = (const char *const *)cmdline;
	draft.cgroup = cgroup;
	if (parent && parent->pid == status.parent && ancestor_count(parent) < ancestors)
		draft.parent = identity_ref(parent);
	else if (ancestors && status.parent)
		draft.parent = identity_read(status.parent, ancestors - 1, NULL);

	const struct identity *identity = identity_new(&draft);

	identity_unref(draft.parent);
	return identity;
}

uint64_t proc_ticks_ago(uint64_t ns)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return (now.tv_sec * NS_PER_S + now.tv_nsec - ns) / (NS_PER_S / sysconf(_SC_CLK_TCK));
}

uint64_t proc_oom_kills(void)
{
	static const char label[] = "\noom_kill ";
	g_autofree char *text = NULL;
	const char *line =
		g_file_get_contents("/proc/vmstat", &text, NULL, NULL) ? strstr(text, label) : NULL;

	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

const struct identity *proc_identity(pid_t pid)
{
	return proc_identity_below(pid, NULL);
}

const struct identity *proc_identity_below(pid_t pid, const struct identity *parent)
{
	return identity_read(pid, ANCESTORS_MAX, parent);
}

GArray *proc_numbers(const char *path)
{
	GArray *numbers = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		pid_t number = strtol(name, NULL, 10);

		if (g_ascii_isdigit(*name))
			g_array_append_val(numbers, number);
	}
	return numbers;
}

GArray *proc_processes(void)
{
	return proc_numbers("/proc");
}

GArray *proc_threads(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);

	return proc_numbers(path);
}

static void pid_add(GArray *pids, GHashTable *seen, pid_t pid)
{
	if (pid > 0 && pid != getpid() && g_hash_table_add(seen, GINT_TO_POINTER(pid)))
		g_array_append_val(pids, pid);
}

static void listed_add(GArray *pids, GHashTable *seen, char *list)
{
	for (pid_t pid; list && (pid = strtol(list, &list, 10));)
		pid_add(pids, seen, pid);
}

/* Where the kernel lists no children, every process must be asked for its parent. */
static void descendants_search(GArray *pids, GHashTable *seen)
{
	g_autoptr(GArray) everyone = proc_processes();
	struct proc_status status;
	size_t before;

	do {
		before = pids->len;
		for (size_t i = 0; i < everyone->len; i++)
			if (proc_status_read(g_array_index(everyone, pid_t, i), &status) &&
			    g_hash_table_contains(seen, GINT_TO_POINTER(status.parent)))
				pid_add(pids, seen, status.pid);
	} while (pids->len > before);
}

GArray *proc_tree(const pid_t *roots, size_t count)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autofree char *own = g_strdup_printf("/proc/self/task/%d/children", getpid());
	GArray *pids = g_array_new(false, false, sizeof(pid_t));

	for (size_t i = 0; i < count; i++)
		pid_add(pids, seen, roots[i]);
	if (access(own, F_OK)) {
		descendants_search(pids, seen);
		return pids;
	}
	for (size_t i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		g_autoptr(GArray) threads = proc_threads(pid);

		for (size_t j = 0; j < threads->len; j++) {
			g_autofree char *name = g_strdup_printf("task/%d/children",
								g_array_index(threads, pid_t, j));
			g_autofree char *children = proc_read(pid, name, NULL);

			listed_add(pids, seen, children);
		}
	}
	return pids;
}

static void cgroup_members_add(GArray *pids, GHashTable *seen, const char *path)
{
	g_autofree char *list_path = g_build_filename(path, "cgroup.procs", NULL);
	g_autofree char *list = path_read(list_path, NULL, NULL);
	g_autoptr(GDir) folder = list ? g_dir_open(path, 0, NULL) : NULL;

	listed_add(pids, seen, list);
	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *below = g_build_filename(path, name, NULL);

		cgroup_members_add(pids, seen, below);
	}
}

GArray *proc_targets(const struct targets *targets)
{
	if (targets->count)
		return proc_tree(targets->pids, targets->count);

	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GArray *pids = g_array_new(false, false, sizeof(pid_t));

	if (targets->cgroup) {
		cgroup_members_add(pids, seen, targets->cgroup);
		return pids;
	}

	g_autoptr(GArray) everyone = proc_processes();
	struct proc_status status;

	for (size_t i = 0; i < everyone->len; i++)
		if (proc_status_read(g_array_index(everyone, pid_t, i), &status) &&
		    !status.kernel_thread)
			pid_add(pids, seen, status.pid);
	return pids;
}
