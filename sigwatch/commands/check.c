/* sigwatch check: the signal state of a running process, read without stopping it. */
#include "reports/check.h"

#include "core/command.h"
#include "probes/probe.h"
#include "probes/proc/proc.h"

#include <sys/auxv.h>
#include <unistd.h>

struct checkup {
	pid_t pid;
	struct explanation *explanation;
	uint64_t last_id;
};

static void checkup_add(struct checkup *checkup, struct event event)
{
	event.id = ++checkup->last_id;
	explanation_add(checkup->explanation, &event);
}

/* A back end also reports children, passing signals, and what its recordings would lack. */
static void snapshot_take(void *context, const struct event *event)
{
	struct checkup *checkup = context;

	if (event->pid == checkup->pid && (event->snapshot || event->type == EVENT_PROCESS))
		checkup_add(checkup, *event);
}

static void hidden_add(struct checkup *checkup, const char *text, const char *remedy)
{
	struct event event = event_blank(EVENT_BLIND_SPOT, FROM_PROC, clock_now(), 0, 0);

	event.blind_spot = (struct blind_spot_event){ text, remedy };
	checkup_add(checkup, event);
}

static bool snapshot_with_bpf(struct checkup *checkup, GError **error)
{
	const struct probe_request request = { DEPTH_LIGHT, .sink = { snapshot_take, checkup } };
	const struct targets targets = { &checkup->pid, 1 };
	struct probe *probe = bpf_backend.open(&request, error);

	if (!probe)
		return false;

	bool attached = bpf_backend.attach(probe, &targets, error);

	bpf_backend.close(probe);
	return attached;
}

static void snapshot_with_proc(struct checkup *checkup, const GError *why)
{
	g_autofree char *exe = proc_link(checkup->pid, "exe");

	proc_snapshot(checkup->pid, SNAPSHOT_ALL, false,
		      (struct event_sink){ snapshot_take, checkup });
	hidden_add(checkup,
		   "handlers' names and flags, interval timers and alarms, alternate stacks, and "
		   "what sockets signal",
		   why->message);
	if (!exe)
		hidden_add(checkup, "its descriptors, POSIX timers and libraries",
			   "run as root, since it is another user's or undumpable");
}

static char **libraries_read(pid_t pid)
{
	g_autofree char *maps = proc_read(pid, "maps", NULL);
	g_auto(GStrv) lines = g_strsplit(maps ?: "", "\n", -1);
	g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	for (char **line = lines; *line; line++) {
		char *path = strchr(*line, '/');

		if (path && g_hash_table_add(seen, path))
			g_strv_builder_add(paths, path);
	}
	return g_strv_builder_end(paths);
}

static int check_process(pid_t pid, bool json)
{
	const struct explanation_options options = { .pid = pid, .checkup = true };
	struct checkup checkup = { pid, explanation_new(&options) };
	struct event start = event_blank(EVENT_START, FROM_RECORDER, clock_now(), getpid(), 0);
	g_autoptr(GError) error = NULL;

	start.start.depth = DEPTH_LIGHT;
	start.start.signal_frame_size = getauxval(AT_MINSIGSTKSZ);
	checkup_add(&checkup, start);
	if (!snapshot_with_bpf(&checkup, &error))
		snapshot_with_proc(&checkup, error);
	explanation_finish(checkup.explanation);

	g_auto(GStrv) libraries = libraries_read(pid);
	g_autoptr(json_t) check =
		check_json(checkup.explanation, pid, (const char *const *)libraries);

	if (check && json) {
		json_dumpf(check, stdout, JSON_INDENT(2));
		putchar('\n');
	} else if (check) {
		check_print(checkup.explanation, check, stdout);
	}
	explanation_free(checkup.explanation);
	return check ? 0 : command_fail(EXIT_UNUSABLE_INPUT, "process %d ended just now", pid);
}

static int check_run(int argc, char **argv)
{
	int pid = 0;
	gboolean json = false;
	struct proc_status status;
	const GOptionEntry entries[] = {
		{ "pid", 'p', 0, G_OPTION_ARG_INT, &pid, "The process to check", "PID" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON object" },
		{ NULL },
	};

	if (!command_parse(&argc, argv, "check --pid PID",
			   "Shows a running process's signal state and the hazards in it, without "
			   "stopping it.",
			   "  sudo sigwatch check --pid 812", entries, NULL))
		return EXIT_USAGE;
	if (pid <= 0 || argc > 1)
		return command_fail(EXIT_USAGE, "name one process: sigwatch check --pid PID");
	if (!proc_status_read(pid, &status) || proc_status_is_dead(&status))
		return command_fail(
			EXIT_UNUSABLE_INPUT,
			"no process %d is running; if it died, try sigwatch explain --pid %d", pid,
			pid);
	if (status.kernel_thread)
		return command_fail(EXIT_UNUSABLE_INPUT, "%d is a kernel thread; name a process",
				    pid);
	return check_process(status.pid, json);
}

COMMAND(check, "show the signal hazards in a running process", check_run);
