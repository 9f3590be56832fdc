/* A process's descriptors and memory regions, from /proc. */
#include "probes/proc/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

GArray *proc_descriptors(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);

	return proc_numbers(path);
}

int proc_descriptor_flags(pid_t pid, int fd)
{
	g_autofree char *name = g_strdup_printf("fdinfo/%d", fd);
	g_autofree char *text = proc_read(pid, name, NULL);
	const char *flags = text ? strstr(text, "flags:") : NULL;

	return flags ? (int)strtol(flags + strlen("flags:"), NULL, 8) : -1;
}

/* Without asking a file server, which may hang or be the target itself. */
static bool file_inspect(const char *path, int flags, struct statx *status)
{
	return !statx(AT_FDCWD, path, flags | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, status);
}

void proc_emit_files(pid_t pid, pid_t tid, bool abnormal, struct event_sink sink)
{
	g_autoptr(GArray) descriptors = proc_descriptors(tid);

	for (size_t i = 0; i < descriptors->len; i++) {
		int fd = g_array_index(descriptors, int, i);
		g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tid, fd);
		g_autofree char *object = g_file_read_link(path, NULL);
		bool is_pipe = object && g_str_has_prefix(object, "pipe:");
		int flags = object && (is_pipe || abnormal) ? proc_descriptor_flags(tid, fd) : -1;
		bool writable = (flags & O_ACCMODE) != O_RDONLY;
		struct statx status = { 0 };

		if (flags < 0 || is_pipe == writable ||
		    (!is_pipe && (!file_inspect(path, 0, &status) || !S_ISREG(status.stx_mode) ||
				  !status.stx_nlink)))
			continue;

		struct event event = event_blank(EVENT_FILE, FROM_PROC, clock_now(), pid, tid);

		event.file = (struct file_event){ fd, object, writable, status.stx_size };
		event_emit(sink, &event);
	}
}

/* The size of the mapped file: by its path if that still leads to it, else by a descriptor. */
static uint64_t mapped_size(pid_t tid, const char *name, uint64_t inode)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/root%s", tid, name);
	struct statx status;

	if (file_inspect(path, 0, &status) && status.stx_ino == inode)
		return status.stx_size;

	g_autoptr(GArray) descriptors = proc_descriptors(tid);

	for (size_t i = 0; i < descriptors->len; i++) {
		g_autofree char *link =
			g_strdup_printf("/proc/%d/fd/%d", tid, g_array_index(descriptors, int, i));

		if (file_inspect(link, 0, &status) && status.stx_ino == inode)
			return status.stx_size;
	}
	return 0;
}

void proc_emit_region(pid_t pid, pid_t tid, uint64_t address, struct event_sink sink)
{
	struct event event = event_blank(EVENT_REGION, FROM_PROC, clock_now(), pid, tid);
	g_autofree char *text = proc_read(tid, "maps", NULL);

	if (!text)
		return;
	event.region.address = address;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		uint64_t start, end, offset, inode;
		char access[5];
		int name = 0;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
			   &start, &end, access, &offset, &inode, &name) < 5 ||
		    address < start || address >= end)
			continue;
		event.region = (struct region_event){
			.address = address,
			.mapped = true,
			.start = start,
			.end = end,
			.protection = (access[0] == 'r' ? PROT_READ : 0) |
				      (access[1] == 'w' ? PROT_WRITE : 0) |
				      (access[2] == 'x' ? PROT_EXEC : 0),
			.path = name && line[name] ? line + name : NULL,
			.file_offset = inode ? offset + address - start : 0,
			.file_size = inode ? mapped_size(tid, line + name, inode) : 0,
		};
		break;
	}
	event_emit(sink, &event);
}
