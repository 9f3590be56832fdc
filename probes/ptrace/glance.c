/* Reads /proc/PID/stat through a descriptor that stays open, since storms come from one thread. */
#include "probes/ptrace/glance.h"

#include <fcntl.h>
#include <unistd.h>

/* Numbered as in proc(5). */
enum column {
	COLUMN_PARENT = 4,
	COLUMN_MINOR_FAULTS = 10,
	COLUMN_MAJOR_FAULTS = 12,
	COLUMN_SIZE = 23,
	COLUMN_STACK_START = 28,
	COLUMN_IGNORED = 33,
	COLUMN_CAUGHT = 34,
};

static ssize_t stat_read(pid_t tid, char *text, size_t size)
{
	static pid_t open_tid;
	static int fd = -1;
	ssize_t count = tid == open_tid ? pread(fd, text, size, 0) : -1;

	if (count > 0)
		return count;

	g_autofree char *path = g_strdup_printf("/proc/%d/stat", tid);

	descriptor_close(&fd);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	open_tid = tid;
	return pread(fd, text, size, 0);
}

bool glance_take(pid_t tid, struct glance *glance)
{
	char text[1024];
	ssize_t count = stat_read(tid, text, sizeof(text) - 1);
	uint64_t columns[COLUMN_CAUGHT + 1];

	text[MAX(count, 0)] = '\0';

	char *at = strrchr(text, ')');

	if (!at || strlen(at) < strlen(") R "))
		return false;
	at += strlen(") R ");
	for (int i = COLUMN_PARENT; i <= COLUMN_CAUGHT; i++)
		columns[i] = strtoull(at, &at, 10);
	*glance = (struct glance){
		.faults = columns[COLUMN_MINOR_FAULTS] + columns[COLUMN_MAJOR_FAULTS],
		.size = columns[COLUMN_SIZE],
		.stack_start = columns[COLUMN_STACK_START],
		.ignored = columns[COLUMN_IGNORED],
		.caught = columns[COLUMN_CAUGHT],
	};
	return true;
}
