/* Gathers host files, and writes them as the "newc" cpio archive that the kernel unpacks. */
#include "reproducers/guest/initramfs.h"

#include "reproducers/guest/protocol.h"
#include "reproducers/runner/child.h"
#include "reproducers/runner/libexec.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The guest holds the archive and its unpacked copy in memory below 4 GiB. */
#define IMAGE_SIZE_MAX (1ULL << 30)

struct initramfs {
	GString *archive;
	GHashTable *paths;    /* in the archive */
	GHashTable *programs; /* whose needs have been added */
};

static void archive_pad(GString *archive)
{
	g_string_append_len(archive, "\0\0\0", -archive->len % 4);
}

static void archive_append(GString *archive, const char *path, mode_t mode, const void *data,
			   size_t size)
{
	/* inode, mode, owner, group, links, time, size, two devices, name's size, checksum */
	g_string_append_printf(archive, "070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x%s", 0, mode,
			       0, 1, 0, size, 0, strlen(path) + 1, 0, path);
	g_string_append_c(archive, '\0');
	archive_pad(archive);
	g_string_append_len(archive, data, size);
	archive_pad(archive);
}

/* Makes the folders above it too. The first entry for a path stays. */
static void entry_add(struct initramfs *image, const char *path, mode_t mode, const void *data,
		      size_t size)
{
	if (g_str_equal(path, "/") || !g_hash_table_add(image->paths, g_strdup(path)))
		return;

	g_autofree char *folder = g_path_get_dirname(path);

	entry_add(image, folder, S_IFDIR | 0755, NULL, 0);
	archive_append(image->archive, path + 1, mode, data, size);
}

static void link_add(struct initramfs *image, const char *path, const char *target)
{
	entry_add(image, path, S_IFLNK | 0777, target, strlen(target));
}

/* Adds each link on the way to `path`, which exists, and returns where they lead. */
static char *links_mirror(struct initramfs *image, const char *path)
{
	g_auto(GStrv) parts = g_strsplit(path, "/", -1);
	char *reached = (g_path_is_absolute(path) ? NULL : getcwd(NULL, 0)) ?: g_strdup("/");

	for (char **part = parts; *part; part++) {
		g_autofree char *folder = reached;

		entry_add(image, folder, S_IFDIR | 0755, NULL, 0);
		reached = g_canonicalize_filename(*part, folder);

		g_autofree char *target = g_file_read_link(reached, NULL);

		if (!target)
			continue;

		g_autofree char *link = reached;
		g_autofree char *onward =
			g_build_filename(*target == '/' ? "/" : folder, target, NULL);

		link_add(image, link, target);
		reached = links_mirror(image, onward);
	}
	return reached;
}

static bool file_add(struct initramfs *image, const char *path, const char *guest_path,
		     const struct stat *file, GError **error)
{
	g_autofree char *data = NULL;
	size_t size;

	if (g_hash_table_contains(image->paths, guest_path))
		return true;
	if (image->archive->len + file->st_size > IMAGE_SIZE_MAX)
		return fail(error, EFBIG, "%s takes the guest's files past their limit of 1 GiB",
			    path);
	if (!g_file_get_contents(path, &data, &size, error))
		return false;
	entry_add(image, guest_path, S_IFREG | (file->st_mode & 0111 ? 0755 : 0644), data, size);
	return true;
}

/* Links inside a folder are copied as they are. Devices, pipes and sockets are left out. */
static bool tree_add(struct initramfs *image, const char *path, const char *guest_path,
		     GError **error)
{
	g_autofree char *target = g_file_read_link(path, NULL);
	struct stat file;

	if (target) {
		link_add(image, guest_path, target);
		return true;
	}
	if (lstat(path, &file))
		return fail_errno(error, "can't copy %s to the guest", path);
	if (!S_ISDIR(file.st_mode))
		return !S_ISREG(file.st_mode) || file_add(image, path, guest_path, &file, error);

	g_autoptr(GDir) folder = g_dir_open(path, 0, error);

	entry_add(image, guest_path, S_IFDIR | 0755, NULL, 0);
	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *from = g_build_filename(path, name, NULL);
		g_autofree char *to = g_build_filename(guest_path, name, NULL);

		if (!tree_add(image, from, to, error))
			return false;
	}
	return folder;
}

bool initramfs_add_files(struct initramfs *image, const char *path, const char *guest_path,
			 GError **error)
{
	g_autofree char *real = realpath(path, NULL);

	if (!real)
		return fail_errno(error, "can't copy %s to the guest", path);

	g_autofree char *place = guest_path ? g_canonicalize_filename(guest_path, GUEST_WORK)
					    : links_mirror(image, path);

	return tree_add(image, real, place, error);
}

bool initramfs_add_folder(struct initramfs *image, const char *path, GError **error)
{
	if (access(path, F_OK))
		return fail_errno(error, "can't copy %s to the guest", path);

	g_autofree char *place = links_mirror(image, path);

	entry_add(image, place, S_IFDIR | 0755, NULL, 0);
	return true;
}

static bool libraries_add(struct initramfs *image, const char *path, GError **error)
{
	/* ldd fails on a static program, which needs nothing. */
	g_autofree char *listing = child_output((const char *[]){ "ldd", "--", path, NULL }, NULL);
	g_auto(GStrv) lines = g_strsplit(listing ?: "", "\n", -1);

	for (char **line = lines; *line; line++) {
		char *library = strchr(*line, '/');
		char *address = g_strrstr(*line, " (0x");

		if (strstr(*line, "=> not found"))
			return fail(error, ENOENT, "%s lacks a library: %s", path,
				    g_strstrip(*line));
		if (!library || !address)
			continue;
		*address = '\0';
		if (!initramfs_add_files(image, library, NULL, error))
			return false;
	}
	return true;
}

static bool needs_add(struct initramfs *image, const char *path, GError **error)
{
	g_autoptr(FILE) file = fopen(path, "re");
	char line[256] = "", interpreter[256], argument[256];

	if (!file || !fgets(line, sizeof(line), file))
		return true;

	int words = sscanf(line, "#! %255s %255s", interpreter, argument);

	if (words < 1)
		return libraries_add(image, path, error);
	if (words == 2 && g_str_has_suffix(interpreter, "/env") && *argument != '-' &&
	    !initramfs_add_program(image, argument, error))
		return false;
	return initramfs_add_program(image, interpreter, error);
}

bool initramfs_add_program(struct initramfs *image, const char *program, GError **error)
{
	bool by_name = !strchr(program, '/');
	g_autofree char *path = by_name ? g_find_program_in_path(program) : g_strdup(program);

	if (!path)
		return fail(error, ENOENT, "can't copy %s to the guest: it is not in PATH",
			    program);
	if (by_name) {
		g_autofree char *link = g_build_filename("/usr/local/bin", program, NULL);

		if (!g_str_equal(link, path))
			link_add(image, link, path);
	}
	if (!g_hash_table_add(image->programs, g_strdup(path)))
		return true;
	return initramfs_add_files(image, path, NULL, error) && needs_add(image, path, error);
}

bool initramfs_add_busybox(struct initramfs *image, GError **error)
{
	if (!initramfs_add_program(image, "busybox", error))
		return false;

	g_autofree char *list = child_output((const char *[]){ "busybox", "--list", NULL }, error);
	g_auto(GStrv) applets = g_strsplit(list ?: "", "\n", -1);

	for (char **applet = applets; *applet && **applet; applet++) {
		g_autofree char *link = g_build_filename(GUEST_APPLETS, *applet, NULL);

		link_add(image, link, "/usr/local/bin/busybox");
	}
	return list;
}

struct initramfs *initramfs_new(GError **error)
{
	static const char users[] = "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n";
	static const char groups[] = "root:x:0:\nnogroup:x:65534:\n";
	const char *folder = libexec_folder(error);

	if (!folder)
		return NULL;

	g_autofree char *init = g_build_filename(folder, "guest-init", NULL);
	g_autoptr(Initramfs) image = g_new0(struct initramfs, 1);

	image->archive = g_string_new(NULL);
	image->paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	image->programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	/* The root is a tmpfs already, and a mount on /tmp would hide the host's files there. */
	entry_add(image, "/tmp", S_IFDIR | 01777, NULL, 0);
	entry_add(image, "/run", S_IFDIR | 0755, NULL, 0);
	entry_add(image, GUEST_WORK, S_IFDIR | 0777, NULL, 0);
	entry_add(image, GUEST_JOBS, S_IFDIR | 0700, NULL, 0);
	entry_add(image, "/etc/passwd", S_IFREG | 0644, users, strlen(users));
	entry_add(image, "/etc/group", S_IFREG | 0644, groups, strlen(groups));
	link_add(image, "/init", init);
	/* Libraries outside the loader's own folders are found only through its cache. */
	initramfs_add_files(image, "/etc/ld.so.cache", NULL, NULL);
	return initramfs_add_program(image, init, error) ? g_steal_pointer(&image) : NULL;
}

void initramfs_free(struct initramfs *image)
{
	g_string_free(image->archive, true);
	g_hash_table_unref(image->paths);
	g_hash_table_unref(image->programs);
	g_free(image);
}

uint64_t initramfs_size(const struct initramfs *image)
{
	return image->archive->len;
}

int initramfs_archive(const struct initramfs *image, const GPtrArray *jobs, GError **error)
{
	g_autoptr(GString) end = g_string_new(NULL);
	int fd = memory_file_new();

	for (unsigned at = 0; at < jobs->len; at++) {
		g_autofree char *path = g_strdup_printf(GUEST_JOBS "/%u", at);
		GBytes *job = jobs->pdata[at];

		archive_append(end, path + 1, S_IFREG | 0600, g_bytes_get_data(job, NULL),
			       g_bytes_get_size(job));
	}
	archive_append(end, "TRAILER!!!", 0, NULL, 0);
	if (write(fd, image->archive->str, image->archive->len) != (ssize_t)image->archive->len ||
	    write(fd, end->str, end->len) != (ssize_t)end->len) {
		fail_errno(error, "can't build the guest's initramfs");
		descriptor_close(&fd);
	}
	return fd;
}
