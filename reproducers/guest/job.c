/* Reads a guest's messages into its jobs. None is trusted: the guest's kernel is under test. */
#include "reproducers/guest/job.h"

#include "reproducers/guest/protocol.h"
#include "reproducers/runner/keep.h"

#include <stdlib.h>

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

static bool file_begin(struct job_reader *reader, struct guest_job *job, const char *name)
{
	g_autofree char *wrapped = g_strconcat("/", name, "/", NULL);

	if (strstr(wrapped, "/../") || strstr(wrapped, "//"))
		return false;
	reader->file = g_string_new(NULL);
	g_hash_table_replace(job->files, g_strdup(name), reader->file);
	return true;
}

static bool message_take(struct job_reader *reader, uint32_t type, const char *data, size_t size)
{
	struct guest_job *job = reader->jobs->pdata[reader->next];
	g_autofree char *text = g_strndup(data, size);

	switch (type) {
	case MESSAGE_READY:
		if (reader->booted)
			return false;
		reader->booted = true;
		return true;
	case MESSAGE_OUTPUT:
		return g_string_append_len(job->output, data, size);
	case MESSAGE_ERRORS:
		return g_string_append_len(job->errors, data, size);
	case MESSAGE_FILE_NAME:
		return file_begin(reader, job, text);
	case MESSAGE_FILE_DATA:
		return reader->file && g_string_append_len(reader->file, data, size);
	case MESSAGE_STATUS:
		job->outcome = JOB_FINISHED;
		job->status = (int)strtol(text, NULL, 10);
		reader->next++;
		reader->file = NULL;
		return true;
	default:
		return false;
	}
}

bool job_reader_advance(struct job_reader *reader)
{
	GString *unread = reader->unread;
	struct message_header header;

	while (unread->len >= sizeof(header) && reader->next < reader->jobs->len) {
		memcpy(&header, unread->str, sizeof(header));
		if (header.size > MESSAGE_SIZE_MAX)
			return false;
		if (unread->len < sizeof(header) + header.size)
			break;
		if (!message_take(reader, header.type, unread->str + sizeof(header), header.size))
			return false;
		g_string_erase(unread, 0, sizeof(header) + header.size);
	}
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
