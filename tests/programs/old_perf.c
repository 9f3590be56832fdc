/* A library to preload: perf_event_open then rejects what Linux 3.10 did not know. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

#define FIRST_NEWER_BIT 23 /* mmap2, among the bits after read_format */

static bool is_too_new(const struct perf_event_attr *attr, long flags)
{
	return (&attr->read_format)[1] >> FIRST_NEWER_BIT || flags >= (long)PERF_FLAG_FD_CLOEXEC ||
	       attr->sample_type >= PERF_SAMPLE_IDENTIFIER ||
	       attr->read_format >= PERF_FORMAT_LOST ||
	       (attr->type == PERF_TYPE_SOFTWARE && attr->config >= PERF_COUNT_SW_DUMMY);
}

long syscall(long number, ...)
{
	long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long words[6];
	va_list arguments;

	va_start(arguments, number);
	for (int at = 0; at < 6; at++)
		words[at] = va_arg(arguments, long);
	va_end(arguments);
	if (number == SYS_perf_event_open && is_too_new((void *)words[0], words[4])) {
		errno = EINVAL;
		return -1;
	}
	return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
