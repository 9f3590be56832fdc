/* Finds the flight recorder, the audit log and the kernel log. */
#include "probes/imports/host_logs.h"

#include "core/files.h"
#include "probes/audit/feed.h"

#include <errno.h>
#include <sys/klog.h>
#include <unistd.h>

#define SYSLOG_READ_ALL 3
#define SYSLOG_SIZE_BUFFER 10
#define ROTATIONS_MAX 9
#define JOURNAL_LINES "500000"

static void place_clear(void *data)
{
	struct searched_place *place = data;

	g_free(place->name);
	g_free(place->problem);
}

static void place_add(GArray *places, const char *name, const char *problem)
{
	struct searched_place place = { g_strdup(name), g_strdup(problem) };

	g_array_append_val(places, place);
}

static const char *problem_of(int code)
{
	if (code == EACCES || code == EPERM)
		return "not readable; run as root";
	return code == ENOENT ? "not there" : g_strerror(code);
}

static void recordings_add(struct inputs *inputs, GArray *places, const char *path)
{
	g_autoptr(GError) error = NULL;

	if (access(path, R_OK))
		place_add(places, path, problem_of(errno));
	else
		place_add(places, path, inputs_add(inputs, path, &error) ? NULL : error->message);
}

static bool file_add(struct inputs *inputs, GArray *places, const char *path)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GBytes) bytes = input_load(path, &error);

	place_add(places, path, bytes ? NULL : problem_of(error->code));
	if (bytes)
		inputs_add_log(inputs, path, bytes, 0, true);
	return bytes;
}

static void rotated_log_add(struct inputs *inputs, GArray *places, const char *path)
{
	file_add(inputs, places, path);
	for (int age = 1; age <= ROTATIONS_MAX; age++) {
		g_autofree char *older = g_strdup_printf("%s.%d", path, age);

		if (access(older, F_OK) || !file_add(inputs, places, older))
			break;
	}
}

static void kernel_buffer_add(struct inputs *inputs, GArray *places)
{
	static const char name[] = "the kernel's message buffer";
	/* As text, the messages take more room than the kernel keeps them in. */
	int room = 2 * klogctl(SYSLOG_SIZE_BUFFER, NULL, 0);
	g_autofree char *text = room > 0 ? g_malloc(room) : NULL;
	int size = text ? klogctl(SYSLOG_READ_ALL, text, room) : -1;

	place_add(places, name, size < 0 ? problem_of(errno) : NULL);
	if (size < 0)
		return;

	g_autoptr(GBytes) bytes = g_bytes_new_take(g_steal_pointer(&text), size);

	inputs_add_log(inputs, name, bytes, g_get_real_time() * NS_PER_US - clock_now(), false);
}

static bool journal_add(struct inputs *inputs, GArray *places)
{
	static const char name[] = "the journal of this boot";
	static const char command[] =
		"journalctl --quiet --no-pager --boot --output=short-unix --lines=" JOURNAL_LINES
		" _TRANSPORT=kernel _TRANSPORT=audit";
	g_autofree char *text = NULL, *complaints = NULL;
	bool ran = g_spawn_command_line_sync(command, &text, &complaints, NULL, NULL);

	if (!ran || !*text) {
		place_add(places, name, ran && geteuid() ? "empty or not readable" : "not there");
		return false;
	}

	g_autoptr(GBytes) bytes = g_bytes_new(text, strlen(text));

	place_add(places, name, NULL);
	inputs_add_log(inputs, name, bytes, 0, false);
	return true;
}

GArray *host_logs_add(struct inputs *inputs, const char *recording)
{
	GArray *places = g_array_new(false, false, sizeof(struct searched_place));
	char audit_log[PATH_MAX];

	g_array_set_clear_func(places, place_clear);
	if (!access(recording, F_OK))
		recordings_add(inputs, places, recording);
	recordings_add(inputs, places, FLIGHT_RECORDER_FOLDER);
	audit_log_path(audit_log);
	rotated_log_add(inputs, places, audit_log);
	kernel_buffer_add(inputs, places);
	if (!journal_add(inputs, places))
		rotated_log_add(inputs, places,
				access("/var/log/messages", F_OK) ||
						!access("/var/log/kern.log", F_OK)
					? "/var/log/kern.log"
					: "/var/log/messages");
	return places;
}
