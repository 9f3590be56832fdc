/* Creates, locks and moves aside recordings. */
#include "core/recording/file.h"

#include "core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

pid_t recording_file_holder(int fd)
{
	struct flock lock = { .l_type = F_RDLCK };

	if (fcntl(fd, F_GETLK, &lock) || lock.l_type == F_UNLCK)
		return 0;
	return lock.l_pid > 0 ? lock.l_pid : -1;
}

static bool old_move_aside(struct recording_file *file, GError **error)
{
	auto_close int old =
		openat(file->folder, file->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	pid_t holder = old >= 0 ? recording_file_holder(old) : 0;
	struct stat status;

	if (holder)
		return fail(error, EBUSY,
			    "%s is being recorded by pid %d; choose another file with "
			    "-o, or end that recording with `collect stop`",
			    file->path, holder);
	for (unsigned number = 1;; number++) {
		g_autofree char *name = g_strdup_printf("%s.%u", file->name, number);

		if (!fstatat(file->folder, name, &status, AT_SYMLINK_NOFOLLOW))
			continue;
		if (renameat(file->folder, file->name, file->folder, name))
			return fail(error, errno,
				    "can't move the old %s aside: %s; choose another "
				    "file with -o",
				    file->path, g_strerror(errno));
		file->moved_to = g_steal_pointer(&name);
		return true;
	}
}

static bool file_open(struct recording_file *file, GError **error)
{
	/* A process's lock, unlike an open file's, tells `collect stop` whom to ask. */
	struct flock lock = { .l_type = F_WRLCK };
	enum output_place place = output_inspect(file->folder, file->path, &file->fd, error);

	if (place == OUTPUT_REFUSED || place == OUTPUT_STREAM)
		return place == OUTPUT_STREAM;
	if (place == OUTPUT_FILE && !old_move_aside(file, error))
		return false;
	file->fd = output_create(file->folder, file->path, error);
	file->created = file->fd >= 0;
	/* Where the file system has no locks, only `collect stop` is lost. */
	if (file->created)
		fcntl(file->fd, F_SETLK, &lock);
	return file->created;
}

struct recording_file *recording_file_create(const char *path, GError **error)
{
	struct recording_file *file = g_new0(struct recording_file, 1);

	file->fd = -1;
	file->path = g_strdup(path);
	file->name = g_path_get_basename(path);
	file->folder = output_folder_open(path, error);
	if (file->folder >= 0 && file_open(file, error))
		return file;
	recording_file_undo(file);
	recording_file_free(file);
	return NULL;
}

void recording_file_undo(struct recording_file *file)
{
	if (file->moved_to)
		renameat(file->folder, file->moved_to, file->folder, file->name);
	else if (file->created)
		unlinkat(file->folder, file->name, 0);
}

void recording_file_free(struct recording_file *file)
{
	descriptor_close(&file->fd);
	descriptor_close(&file->folder);
	g_free(file->path);
	g_free(file->name);
	g_free(file->moved_to);
	g_free(file);
}
