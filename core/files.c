/* Reading inputs whole, and opening outputs without following another user's links. */
#include "core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINKS_MAX 40
#define STREAM_BYTES_MAX (2ULL << 30)

static GBytes *stream_load(int fd, const char *path, GError **error)
{
	g_autoptr(GString) bytes = g_string_new(NULL);
	char buffer[1 << 16];
	ssize_t size;

	while ((size = read(fd, buffer, sizeof(buffer))) > 0 && bytes->len < STREAM_BYTES_MAX)
		g_string_append_len(bytes, buffer, size);
	if (size < 0)
		fail_errno(error, "can't read %s", path);
	else if (size > 0)
		fail(error, EFBIG, "%s is a stream of more than 2 GiB; save it to a file first",
		     path);
	return size ? NULL : g_string_free_to_bytes(g_steal_pointer(&bytes));
}

GBytes *input_load(const char *path, GError **error)
{
	bool is_stdin = g_str_equal(path, "-");
	auto_close int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status)) {
		fail(error, errno, "can't open %s: %s; %s", path, g_strerror(errno),
		     errno == EACCES ? "run as its owner or as root" : "check the name");
		return NULL;
	}
	if (!is_stdin && (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))) {
		fail(error, EINVAL, "%s is a device; name a file, or - for standard input", path);
		return NULL;
	}
	if (is_stdin || !S_ISREG(status.st_mode) || !status.st_size)
		return stream_load(fd, path, error);

	g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(fd, false, error);

	g_prefix_error(error, "can't read %s: ", path);
	return mapped ? g_mapped_file_get_bytes(mapped) : NULL;
}

static bool owner_is_trusted(const struct stat *status)
{
	return status->st_uid == 0 || status->st_uid == geteuid();
}

static bool output_refuse(const char *path, const char *reason, GError **error)
{
	return fail(error, errno, "can't write %s: %s; choose another path with -o", path, reason);
}

/* Moves `*at` down `route` one name at a time, so that each link is judged before it is taken. */
static bool folder_walk(int *at, const char *route, int *links, const char *path, GError **error)
{
	g_auto(GStrv) names = g_strsplit(route, "/", -1);

	for (char **name = names; *name; name++) {
		const char *step = **name ? *name : name == names ? "/" : ".";
		auto_close int next = openat(*at, step, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		char target[PATH_MAX] = "";
		struct stat status;

		if (next < 0 || fstat(next, &status))
			return output_refuse(path, g_strerror(errno), error);
		if (!S_ISLNK(status.st_mode)) {
			descriptor_close(at);
			*at = g_steal_fd(&next);
		} else if (!owner_is_trusted(&status)) {
			return output_refuse(path, "it leads through another user's link", error);
		} else if (++*links > LINKS_MAX || readlinkat(next, "", target, PATH_MAX - 1) < 0) {
			return output_refuse(path, g_strerror(ELOOP), error);
		} else if (!folder_walk(at, target, links, path, error)) {
			return false;
		}
	}
	return true;
}

int output_folder_open(const char *path, GError **error)
{
	g_autofree char *route = g_path_get_dirname(path);
	int folder = AT_FDCWD, links = 0;

	if (!*path || g_str_has_suffix(path, "/"))
		output_refuse(path, "that is not a file's name", error);
	else if (folder_walk(&folder, route, &links, path, error))
		return folder;
	descriptor_close(&folder);
	return -1;
}

static enum output_place stream_open(int folder, const char *name, const struct stat *expected,
				     int *fd)
{
	struct stat status;

	/* Without O_NONBLOCK, a FIFO that nobody reads would hang us. */
	*fd = openat(folder, name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (*fd >= 0 && !fstat(*fd, &status) && status.st_ino == expected->st_ino &&
	    status.st_mode == expected->st_mode && !fcntl(*fd, F_SETFL, 0))
		return OUTPUT_STREAM;
	descriptor_close(fd);
	return OUTPUT_REFUSED;
}

enum output_place output_inspect(int folder, const char *path, int *fd, GError **error)
{
	g_autofree char *name = g_path_get_basename(path);
	const char *reason = NULL;
	struct stat status;

	if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW)) {
		if (errno == ENOENT)
			return OUTPUT_FREE;
	} else if (S_ISREG(status.st_mode)) {
		return OUTPUT_FILE;
	} else if (S_ISLNK(status.st_mode)) {
		reason = "it is a symbolic link, which anyone might have planted";
	} else if (S_ISDIR(status.st_mode)) {
		reason = "it is a folder";
	} else if (S_ISBLK(status.st_mode) || !owner_is_trusted(&status)) {
		reason = "it is a disk or another user's special file";
	} else if (stream_open(folder, name, &status, fd) == OUTPUT_STREAM) {
		return OUTPUT_STREAM;
	}
	output_refuse(path, reason ?: g_strerror(errno), error);
	return OUTPUT_REFUSED;
}

int output_create(int folder, const char *path, GError **error)
{
	g_autofree char *name = g_path_get_basename(path);
	int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		output_refuse(path, g_strerror(errno), error);
	return fd;
}

FILE *output_open(const char *path, GError **error)
{
	if (!path || g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout"))
		return stdout;

	auto_close int folder = output_folder_open(path, error);
	g_autofree char *name = g_path_get_basename(path);
	int fd = -1;
	enum output_place place =
		folder < 0 ? OUTPUT_REFUSED : output_inspect(folder, path, &fd, error);

	if (place == OUTPUT_FILE && unlinkat(folder, name, 0))
		output_refuse(path, g_strerror(errno), error);
	else if (place == OUTPUT_FILE || place == OUTPUT_FREE)
		fd = output_create(folder, path, error);
	return fd < 0 ? NULL : fdopen(fd, "w");
}

bool output_close(FILE *stream, const char *path, GError **error)
{
	bool failed = fflush(stream) || ferror(stream);

	if (stream != stdout)
		failed |= fclose(stream) != 0;
	return !failed || fail_errno(error, "can't write %s", path ?: "the output");
}
