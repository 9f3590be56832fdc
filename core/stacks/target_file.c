/* Opens a target's file in two steps: first only its place, then, if it is harmless, the file. */
#include "core/stacks/target_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

static int locate_in_root(pid_t pid, const char *path, int flags)
{
	g_autofree char *root_path = g_strdup_printf("/proc/%d/root", pid);
	auto_close int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct open_how how = { .flags = flags,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	return root < 0 ? -1 : syscall(SYS_openat2, root, path, &how, sizeof(how));
}

/* These have regular files that block, or act, when read. */
static bool is_kernel_interface(int place)
{
	struct statfs system;

	return fstatfs(place, &system) || system.f_type == PROC_SUPER_MAGIC ||
	       system.f_type == SYSFS_MAGIC || system.f_type == DEBUGFS_MAGIC ||
	       system.f_type == TRACEFS_MAGIC;
}

int target_file_open(pid_t pid, const char *path, int flags, struct stat *status)
{
	flags |= O_PATH | O_CLOEXEC;

	auto_close int place = pid ? locate_in_root(pid, path, flags) : open(path, flags);

	if (place < 0 || fstat(place, status) || !S_ISREG(status->st_mode) ||
	    is_kernel_interface(place))
		return -1;

	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", place);

	return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}
