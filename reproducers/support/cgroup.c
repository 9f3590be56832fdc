/* A cgroup of the reproducer's own. The supervisor removes it, however the run ends. */
#include "reproducers/support/scenario.h"

#include <limits.h>
#include <mntent.h>
#include <sys/stat.h>

/* Version 1 has a hierarchy for each controller. Version 2 has one, which names none. */
static const char *mount_find(const char *controller)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent *mount = NULL;

	while (mounts && (mount = getmntent(mounts)))
		if (*controller ? !strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, controller)
				: !strcmp(mount->mnt_type, "cgroup2"))
			break;
	if (mounts)
		endmntent(mounts);
	return mount ? mount->mnt_dir : NULL;
}

static bool path_choose(const char *controller, char path[PATH_MAX])
{
	const char *mount = mount_find(controller);
	FILE *memberships = fopen("/proc/self/cgroup", "re");
	char line[PATH_MAX / 2], key[32];
	const char *found = NULL;

	snprintf(key, sizeof(key), ":%s:", controller);
	while (mount && memberships && !found && fgets(line, sizeof(line), memberships))
		found = strstr(line, key);
	if (found) {
		line[strcspn(line, "\n")] = '\0';
		snprintf(path, PATH_MAX, "%s%s/sigwatch-reproducer-%d", mount, found + strlen(key),
			 getpid());
	}
	if (memberships)
		fclose(memberships);
	return found;
}

void cgroup_make(bool memory)
{
	char path[PATH_MAX];

	if (!(memory && path_choose("memory", path)) && !path_choose("", path))
		skipped("needs a mounted cgroup2 file system");
	must(symlink(path, FILE_CGROUP));
	if (mkdir(path, 0755))
		skipped("needs root or a delegated cgroup, to make a cgroup: %m");
}

bool cgroup_write(const char *file, const char *text)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), FILE_CGROUP "/%s", file);

	int fd = open(path, O_WRONLY);

	if (fd < 0)
		return false;
	must(write(fd, text, strlen(text)));
	close(fd);
	return true;
}

void cgroup_join(void)
{
	must(cgroup_write("cgroup.procs", "0") ? 0 : -1);
}
