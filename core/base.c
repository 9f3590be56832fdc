/* Errors, time, memory and descriptor clean-up. */
#include "core/base.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/user.h>
#include <time.h>
#include <unistd.h>

#define ERROR_DOMAIN g_quark_from_static_string("sigwatch")
#define TABLE_LARGE (32 << 10)

bool fail(GError **error, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(error, g_error_new_valist(ERROR_DOMAIN, code, format, arguments));
	va_end(arguments);
	return false;
}

bool fail_errno(GError **error, const char *format, ...)
{
	int code = errno;
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return fail(error, code, "%s: %s", message, g_strerror(code));
}

uint64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* g_intern_string leaks its whole index each time that grows. */
const char *string_intern(const char *string)
{
	static GMutex lock;
	static GStringChunk *strings;

	if (!string)
		return NULL;
	g_mutex_lock(&lock);
	strings = strings ?: g_string_chunk_new(1 << 16);
	string = g_string_chunk_insert_const(strings, string);
	g_mutex_unlock(&lock);
	return string;
}

/* Fresh memory that is read before it is written faults twice, and one call is cheaper than once.
 */
void *table_alloc(size_t size)
{
	char *table = g_malloc0(size);
	size_t inside = (uintptr_t)table % PAGE_SIZE;

	if (size >= TABLE_LARGE)
		madvise(table - inside, inside + size, MADV_POPULATE_WRITE);
	return table;
}

void descriptor_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}
