/* perf_event_open, from Linux 3.10 on. */
#include "probes/perf/open.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags)
{
	/* The kernel writes into an attribute whose size it rejects. */
	struct perf_event_attr copy = *attr;

	copy.size = sizeof(copy);

	/* PERF_FLAG_FD_CLOEXEC needs Linux 3.14. */
	int fd = (int)syscall(SYS_perf_event_open, &copy, pid, cpu, -1, flags);

	if (fd >= 0)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

struct perf_event_attr perf_attr_idle(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.disabled = 1,
		.exclude_kernel = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

void perf_attr_track(struct perf_event_attr *attr)
{
	attr->task = attr->comm = attr->comm_exec = attr->mmap = attr->mmap2 = 1;
	attr->sample_id_all = 1;
	attr->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
}

static bool newest_feature_drop(struct perf_event_attr *attr)
{
	if (attr->read_format & PERF_FORMAT_LOST) /* 6.0 */
		attr->read_format &= ~PERF_FORMAT_LOST;
	else if (attr->build_id) /* 5.12 */
		attr->build_id = 0;
	else if (attr->use_clockid) /* 4.1 */
		attr->use_clockid = attr->clockid = 0;
	else if (attr->mmap2 || attr->comm_exec) /* 3.16 */
		attr->mmap2 = attr->comm_exec = 0;
	else
		return false;
	return true;
}

int perf_open_fitted(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	int fd;

	do
		fd = perf_open(attr, pid, cpu, 0);
	while (fd < 0 && (errno == EINVAL || errno == E2BIG) && newest_feature_drop(attr));
	return fd;
}

long perf_setting(const char *name, long absent)
{
	g_autofree char *path = g_strconcat("/proc/sys/kernel/perf_event_", name, NULL);
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? strtol(text, NULL, 10) : absent;
}
