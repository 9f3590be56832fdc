/* Writes to the standard streams from threads of their own, so that a stall stops nothing else. */
#include "sigwatch/watch/recorder_options.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define QUEUE_BYTES_MAX (4U << 20)

/* How long a flush waits without progress, and so how long a stalled reader can delay us. */
#define FLUSH_PATIENCE_US (500 * G_TIME_SPAN_MILLISECOND)

struct outlet {
	int fd;
	GMutex lock;
	GCond changed;
	GThread *thread;
	GString *queue;
	uint64_t dropped;
};

static struct outlet outlets[] = { { STDOUT_FILENO }, { STDERR_FILENO } };

/* Returns how much of `bytes` is dealt with. What nobody can read any more is discarded. */
static size_t outlet_write(int fd, const char *bytes, size_t size)
{
	ssize_t written = write(fd, bytes, size);

	if (written >= 0)
		return written;
	if (errno != EAGAIN)
		return errno == EINTR ? 0 : size;
	/* The target shares this stream, and made it non-blocking. */
	poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, -1);
	return 0;
}

static void *outlet_run(void *context)
{
	struct outlet *outlet = context;
	char piece[PIPE_BUF];

	g_mutex_lock(&outlet->lock);
	for (;;) {
		while (!outlet->queue->len)
			g_cond_wait(&outlet->changed, &outlet->lock);

		size_t size = MIN(outlet->queue->len, sizeof(piece));

		memcpy(piece, outlet->queue->str, size);
		g_mutex_unlock(&outlet->lock);
		size = outlet_write(outlet->fd, piece, size);
		g_mutex_lock(&outlet->lock);
		g_string_erase(outlet->queue, 0, size);
		g_cond_broadcast(&outlet->changed);
	}
	return NULL;
}

static void outlet_start(struct outlet *outlet)
{
	sigset_t all, before;

	outlet->queue = outlet->queue ?: g_string_new(NULL);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	outlet->thread = g_thread_try_new("console", outlet_run, outlet, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Returns how many texts were dropped before this one, if it fits. */
static uint64_t outlet_add(struct outlet *outlet, const char *text)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outlet->lock);
	uint64_t dropped = outlet->dropped;

	if (!outlet->thread)
		outlet_start(outlet);
	if (outlet->queue->len > QUEUE_BYTES_MAX) {
		outlet->dropped++;
		return 0;
	}
	outlet->dropped = 0;
	g_string_append(outlet->queue, text);
	g_cond_broadcast(&outlet->changed);
	return dropped;
}

static void text_queue(struct outlet *outlet, const char *text)
{
	uint64_t dropped = outlet_add(outlet, text);

	if (dropped)
		console_print("%s: %" G_GUINT64_FORMAT
			      " messages were dropped while nobody read them; "
			      "the recording has their events\n",
			      g_get_prgname(), dropped);
}

void console_print(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	text_queue(&outlets[1], text);
}

void console_output(const char *text)
{
	text_queue(&outlets[0], text);
}

void console_flush(void)
{
	for (struct outlet *outlet = outlets; outlet < outlets + G_N_ELEMENTS(outlets); outlet++) {
		g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outlet->lock);

		while (outlet->thread && outlet->queue->len &&
		       g_cond_wait_until(&outlet->changed, &outlet->lock,
					 g_get_monotonic_time() + FLUSH_PATIENCE_US))
			continue;
	}
}
