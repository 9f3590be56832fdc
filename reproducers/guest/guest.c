/* Follows a guest through its jobs. Nothing that it sends is trusted: its kernel is under test. */
#include "reproducers/guest/guest.h"

#include "reproducers/guest/protocol.h"
#include "reproducers/guest/qemu.h"
#include "reproducers/runner/child.h"
#include "reproducers/runner/keep.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define CONSOLE_KEPT 16384
#define CONSOLE_LINES 60

/* One boot. */
struct session {
	GPtrArray *jobs;
	unsigned next; /* the job that is running */
	bool booted;
	uint64_t deadline;
	GString *console;
	GString *unread; /* the start of a message */
	GString *file;   /* the one being received */
};

static void file_free(void *data)
{
	g_string_free(data, true);
}

struct guest_job *guest_job_new(const char *directory, const char *const *arguments,
				uint64_t limit_ns)
{
	struct guest_job *job = g_new0(struct guest_job, 1);

	job->directory = g_strdup(directory);
	job->arguments = g_strdupv((char **)arguments);
	job->limit_ns = limit_ns;
	job->output = g_string_new(NULL);
	job->errors = g_string_new(NULL);
	job->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_free);
	return job;
}

void guest_job_free(void *pointer)
{
	struct guest_job *job = pointer;

	g_free(job->directory);
	g_strfreev(job->arguments);
	g_string_free(job->output, true);
	g_string_free(job->errors, true);
	g_hash_table_unref(job->files);
	g_free(job->console);
	g_free(job);
}

const char *job_outcome_name(enum job_outcome outcome)
{
	static const char *const names[] = {
		[JOB_NOT_BOOTED] = "no boot", [JOB_FINISHED] = "finished", [JOB_PANICKED] = "panic",
		[JOB_HUNG] = "hang",          [JOB_CUT_OFF] = "reset",
	};

	return names[outcome];
}

static void job_begin(struct session *session)
{
	session->file = NULL;
	if (session->next < session->jobs->len) {
		const struct guest_job *job = session->jobs->pdata[session->next];

		session->deadline = clock_now() + job->limit_ns;
	}
}

static bool file_begin(struct session *session, struct guest_job *job, const char *name)
{
	g_autofree char *wrapped = g_strconcat("/", name, "/", NULL);

	if (strstr(wrapped, "/../") || strstr(wrapped, "//"))
		return false;
	session->file = g_string_new(NULL);
	g_hash_table_replace(job->files, g_strdup(name), session->file);
	return true;
}

static bool message_take(struct session *session, uint32_t type, const char *data, size_t size)
{
	struct guest_job *job = session->jobs->pdata[session->next];
	g_autofree char *text = g_strndup(data, size);

	switch (type) {
	case MESSAGE_READY:
		if (session->booted)
			return false;
		session->booted = true;
		job_begin(session);
		return true;
	case MESSAGE_OUTPUT:
		return g_string_append_len(job->output, data, size);
	case MESSAGE_ERRORS:
		return g_string_append_len(job->errors, data, size);
	case MESSAGE_FILE_NAME:
		return file_begin(session, job, text);
	case MESSAGE_FILE_DATA:
		return session->file && g_string_append_len(session->file, data, size);
	case MESSAGE_STATUS:
		job->outcome = JOB_FINISHED;
		job->status = (int)strtol(text, NULL, 10);
		session->next++;
		job_begin(session);
		return true;
	default:
		return false;
	}
}

static bool messages_take(struct session *session)
{
	GString *unread = session->unread;
	struct message_header header;

	while (unread->len >= sizeof(header) && session->next < session->jobs->len) {
		memcpy(&header, unread->str, sizeof(header));
		if (header.size > MESSAGE_SIZE_MAX)
			return false;
		if (unread->len < sizeof(header) + header.size)
			break;
		if (!message_take(session, header.type, unread->str + sizeof(header), header.size))
			return false;
		g_string_erase(unread, 0, sizeof(header) + header.size);
	}
	return true;
}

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

static enum job_outcome session_follow(struct session *session, const struct qemu *qemu)
{
	struct pollfd streams[] = { { qemu->console, POLLIN }, { qemu->messages, POLLIN } };

	while (streams[0].fd >= 0 || streams[1].fd >= 0) {
		if (!interruptible_poll(streams, 2, session->deadline))
			return JOB_HUNG;
		stream_read(&streams[0], session->console);
		if (session->console->len > 2 * CONSOLE_KEPT)
			g_string_erase(session->console, 0, session->console->len - CONSOLE_KEPT);
		stream_read(&streams[1], session->unread);
		if (!messages_take(session))
			break;
		if (session->next == session->jobs->len)
			return JOB_FINISHED;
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
static void session_blame(struct session *session, enum job_outcome outcome)
{
	if (!session->booted)
		outcome = JOB_NOT_BOOTED;
	else if (memmem(session->console->str, session->console->len, "Kernel panic", 12))
		outcome = JOB_PANICKED;
	do {
		struct guest_job *job = session->jobs->pdata[session->next++];

		job->outcome = outcome;
		job->console = console_tail(session->console);
	} while (!session->booted && session->next < session->jobs->len);
}

static int archive_build(const struct guest *guest, const struct session *session, GError **error)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

	for (unsigned at = session->next; at < session->jobs->len; at++) {
		const struct guest_job *job = session->jobs->pdata[at];
		GString *text = g_string_new_len(job->directory, strlen(job->directory) + 1);

		for (char **word = job->arguments; *word; word++)
			g_string_append_len(text, *word, strlen(*word) + 1);
		g_ptr_array_add(files, g_string_free_to_bytes(text));
	}
	return initramfs_archive(guest->image, files, error);
}

/* Boots once, and moves `*next` past the jobs that got an outcome. */
static bool session_run(const struct guest *guest, GPtrArray *jobs, unsigned *next, GError **error)
{
	g_autoptr(GString) console = g_string_new(NULL);
	g_autoptr(GString) unread = g_string_new(NULL);
	struct session session = {
		.jobs = jobs, .next = *next, .console = console, .unread = unread
	};
	auto_close int archive = archive_build(guest, &session, error);
	__attribute__((cleanup(qemu_end))) struct qemu qemu = { .console = -1, .messages = -1 };

	if (archive < 0 || !qemu_start(&qemu, guest, archive, error))
		return false;
	session.deadline = clock_now() + guest->boot_limit_ns;

	enum job_outcome outcome = session_follow(&session, &qemu);

	if (outcome != JOB_FINISHED)
		session_blame(&session, outcome);
	*next = session.next;
	return !interruption_signal() || fail(error, EINTR, "interrupted");
}

bool guest_run(const struct guest *guest, GPtrArray *jobs, GError **error)
{
	for (unsigned next = 0; next < jobs->len;)
		if (!session_run(guest, jobs, &next, error))
			return false;
	return true;
}

bool guest_job_save_files(const struct guest_job *job, const char *folder, GError **error)
{
	GHashTableIter files;
	const char *name;
	GString *data;

	g_hash_table_iter_init(&files, job->files);
	while (g_hash_table_iter_next(&files, (void **)&name, (void **)&data)) {
		g_autofree char *path = g_build_filename(folder, name, NULL);

		if (!file_keep(path, data->str, data->len, error))
			return false;
	}
	return true;
}
