/* Opens kernel images, and takes them out of Debian packages. */
#include "reproducers/guest/kernel.h"

#include "reproducers/runner/child.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* From the x86 boot protocol. The pointer to the version counts from the end of the first sector.
 */
#define BOOT_SECTOR_SIZE 0x200
#define BOOT_MAGIC_OFFSET 0x202
#define BOOT_VERSION_OFFSET 0x20e

static bool has_magic(int fd, off_t offset, const char *magic)
{
	char found[16] = "";

	return pread(fd, found, strlen(magic), offset) > 0 && g_str_equal(found, magic);
}

static char *release_read(int fd)
{
	char version[128] = "";
	uint16_t pointer = 0;

	if (pread(fd, &pointer, sizeof(pointer), BOOT_VERSION_OFFSET) < 0 || !pointer ||
	    pread(fd, version, sizeof(version) - 1, BOOT_SECTOR_SIZE + pointer) < 0 ||
	    !g_ascii_isdigit(*version))
		return NULL;
	return g_strndup(version, strcspn(version, " "));
}

static bool package_unpack(struct kernel *kernel, const char *path, GError **error)
{
	const char *unpack[] = { "dpkg-deb", "--fsys-tarfile", "--", path, NULL };
	const char *pick[] = { "tar", "-xO", "--wildcards", "*/vmlinuz*", NULL };
	auto_close int archive = memory_file_new();
	auto_close int errors = memory_file_new();
	struct child_options unpacking = { .output = archive, .errors = errors };
	pid_t pid = child_start(unpack, &unpacking, error);

	if (pid < 0)
		return false;
	if (child_wait(pid)) {
		g_autofree char *words = g_strstrip(memory_file_text(errors));

		return fail(error, EINVAL, "can't unpack %s: %s", path, words);
	}
	close(kernel->fd);
	kernel->fd = memory_file_new();
	lseek(archive, 0, SEEK_SET);
	pid = child_start(pick, &(struct child_options){ archive, kernel->fd }, error);
	if (pid < 0)
		return false;
	return !child_wait(pid) ||
	       fail(error, EINVAL, "%s holds no vmlinuz; a meta-package only depends on one", path);
}

bool kernel_open(struct kernel *kernel, const char *path, GError **error)
{
	kernel->release = g_path_get_basename(path);
	kernel->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (kernel->fd < 0)
		return fail_errno(error, "can't open the kernel %s", path);
	if (has_magic(kernel->fd, 0, "!<arch>\n") && !package_unpack(kernel, path, error))
		return false;
	if (has_magic(kernel->fd, 0, ELFMAG))
		return true;
	if (!has_magic(kernel->fd, BOOT_MAGIC_OFFSET, "HdrS"))
		return fail(error, EINVAL,
			    "%s is not an x86 vmlinuz, bzImage, vmlinux or Debian kernel package",
			    path);

	char *release = release_read(kernel->fd);

	if (release) {
		g_free(kernel->release);
		kernel->release = release;
	}
	return true;
}

void kernel_close(struct kernel *kernel)
{
	descriptor_close(&kernel->fd);
	g_clear_pointer(&kernel->release, g_free);
}
