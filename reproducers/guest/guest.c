/* Boots a guest, follows it through its jobs, and notices when it has gone down. */
#include "reproducers/guest/guest.h"

#include "reproducers/guest/qemu.h"
#include "reproducers/runner/child.h"
#include "reproducers/runner/keep.h"

#include <errno.h>
#include <unistd.h>

#define CONSOLE_KEPT 16384
#define CONSOLE_LINES 60
#define PANIC_TEXT "Kernel panic"

/* Stops polling the stream at its end. */
static void stream_read(struct pollfd *stream, GString *into)
{
	char buffer[16384];

	if (!stream->revents)
		return;

	ssize_t size = read(stream->fd, buffer, sizeof(buffer));

	if (size > 0)
		g_string_append_len(into, buffer, size);
	else
		stream->fd = -1;
}

static enum job_outcome boot_follow(const struct qemu *qemu, uint64_t boot_limit_ns,
				    struct job_reader *reader, GString *console)
{
	struct pollfd streams[] = { { qemu->console, POLLIN }, { qemu->messages, POLLIN } };
	uint64_t deadline = clock_now() + boot_limit_ns;
	const struct guest_job *timed = NULL;

	while (streams[0].fd >= 0 || streams[1].fd >= 0) {
		if (!interruptible_poll(streams, 2, deadline))
			return JOB_HUNG;
		stream_read(&streams[0], console);
		if (console->len > 2 * CONSOLE_KEPT)
			g_string_erase(console, 0, console->len - CONSOLE_KEPT);
		stream_read(&streams[1], reader->unread);
		if (!job_reader_advance(reader))
			break;
		if (reader->next == reader->jobs->len)
			return JOB_FINISHED;
		if (reader->booted && timed != reader->jobs->pdata[reader->next]) {
			timed = reader->jobs->pdata[reader->next];
			deadline = clock_now() + timed->limit_ns;
		}
		/* The ports write a byte at a time: let some gather, and save a wake-up for each.
		 */
		g_usleep(1000);
	}
	return JOB_CUT_OFF;
}

static char *console_tail(const GString *console)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t at = 0; at < console->len; at++)
		if (console->str[at] && console->str[at] != '\r')
			g_string_append_c(text, console->str[at]);
	return g_strdup(last_lines(text->str, CONSOLE_LINES));
}

/* A guest that did not boot fails every job that is left, and one that did only the running one. */
static void jobs_fail(struct job_reader *reader, enum job_outcome outcome, const GString *console)
{
	if (!reader->booted)
		outcome = JOB_NOT_BOOTED;
	else if (memmem(console->str, console->len, PANIC_TEXT, strlen(PANIC_TEXT)))
		outcome = JOB_PANICKED;
	do {
		struct guest_job *job = reader->jobs->pdata[reader->next++];

		job->outcome = outcome;
		job->console = console_tail(console);
	} while (!reader->booted && reader->next < reader->jobs->len);
}

static int archive_build(const struct guest *guest, const GPtrArray *jobs, unsigned first,
			 GError **error)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

	for (unsigned at = first; at < jobs->len; at++) {
		const struct guest_job *job = jobs->pdata[at];
		GString *text = g_string_new_len(job->directory, strlen(job->directory) + 1);

		for (char **word = job->arguments; *word; word++)
			g_string_append_len(text, *word, strlen(*word) + 1);
		g_ptr_array_add(files, g_string_free_to_bytes(text));
	}
	return initramfs_archive(guest->image, files, error);
}

/* Boots once, and moves `*next` past the jobs that got an outcome. */
static bool boot_run(const struct guest *guest, GPtrArray *jobs, unsigned *next, GError **error)
{
	g_autoptr(GString) console = g_string_new(NULL);
	g_autoptr(GString) unread = g_string_new(NULL);
	struct job_reader reader = { .jobs = jobs, .next = *next, .unread = unread };
	auto_close int archive = archive_build(guest, jobs, *next, error);
	__attribute__((cleanup(qemu_end))) struct qemu qemu = { .console = -1, .messages = -1 };

	if (archive < 0 || !qemu_start(&qemu, guest, archive, error))
		return false;

	enum job_outcome outcome = boot_follow(&qemu, guest->boot_limit_ns, &reader, console);

	if (outcome != JOB_FINISHED)
		jobs_fail(&reader, outcome, console);
	*next = reader.next;
	return !interruption_signal() || fail(error, EINTR, "interrupted");
}

bool guest_run(const struct guest *guest, GPtrArray *jobs, GError **error)
{
	for (unsigned next = 0; next < jobs->len;)
		if (!boot_run(guest, jobs, &next, error))
			return false;
	return true;
}
