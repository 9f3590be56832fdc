/* Parses the options that both recorders take. */
#include "sigwatch/watch/recorder_options.h"

#include "core/command.h"
#include "core/text.h"

#include <errno.h>

struct option_texts {
	char **pids;
	char *duration;
	char *depth;
	gboolean all;
	gboolean quiet;
};

static bool pids_parse(char **lists, struct watch_options *watch, GError **error)
{
	g_autofree char *joined = g_strjoinv(",", lists);
	g_auto(GStrv) words = g_strsplit_set(joined, ", \t\n", -1);

	watch->pids = g_array_new(false, false, sizeof(pid_t));
	for (char **word = words; *word; word++) {
		gint64 number;

		if (!**word)
			continue;
		if (!g_ascii_string_to_signed(*word, 10, 1, G_MAXINT, &number, NULL))
			return fail(error, EINVAL, "'%s' is not a pid; use --name for a name",
				    *word);

		pid_t pid = number;
		g_array_append_val(watch->pids, pid);
	}
	return watch->pids->len || fail(error, EINVAL, "--pid got an empty list; is it running?");
}

static bool texts_apply(const struct option_texts *texts, struct watch_options *watch,
			GError **error)
{
	int choices =
		!!watch->command + !!texts->pids + !!watch->name + !!watch->cgroup + texts->all;

	watch->all = texts->all;
	if (choices != 1)
		return fail(error, EINVAL,
			    "give %s of -- COMMAND, --pid, --name, --cgroup and --all; "
			    "--help has examples",
			    choices ? "only one" : "one");
	if (texts->pids && !pids_parse(texts->pids, watch, error))
		return false;
	if (texts->duration && !duration_parse(texts->duration, &watch->duration_ns, error))
		return false;
	if (texts->duration && !watch->duration_ns)
		return fail(error, EINVAL, "--duration must be more than 0");
	if (!g_strcmp0(texts->depth, "light"))
		watch->depth = DEPTH_LIGHT;
	else if (!g_strcmp0(texts->depth, "full"))
		watch->depth = DEPTH_FULL;
	else if (texts->depth)
		return fail(error, EINVAL, "there is no depth '%s'; use light or full",
			    texts->depth);
	return true;
}

static void entries_append(GArray *entries, const GOptionEntry *more)
{
	while (more && more->long_name)
		g_array_append_vals(entries, more++, 1);
}

bool recorder_options_parse(struct recorder_options *options, int argc, char **argv,
			    const char *summary, const char *examples, const GOptionEntry *own)
{
	struct watch_options *watch = &options->watch;
	struct option_texts texts = { 0 };
	const GOptionEntry shared[] = {
		{ "pid", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &texts.pids,
		  "Attach to these processes and their descendants", "PID[,PID...]" },
		{ "name", 0, 0, G_OPTION_ARG_FILENAME, &watch->name,
		  "Attach to every process of this name", "NAME" },
		{ "cgroup", 0, 0, G_OPTION_ARG_FILENAME, &watch->cgroup,
		  "Attach to a cgroup and those below it", "PATH" },
		{ "all", 0, 0, G_OPTION_ARG_NONE, &texts.all, "Attach to the whole host", NULL },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &watch->output,
		  "Record to FILE (" DEFAULT_RECORDING "); an old one moves to FILE.N", "FILE" },
		{ "duration", 'd', 0, G_OPTION_ARG_FILENAME, &texts.duration,
		  "Finish the file after this long, and leave the target running", "TIME" },
		{ "quiet", 'q', 0, G_OPTION_ARG_NONE, &texts.quiet, "Print nothing but errors",
		  NULL },
		{ "backend", 0, 0, G_OPTION_ARG_FILENAME, &watch->backends,
		  "auto, bpf, ptrace, audit, or a list such as ptrace,audit", "LIST" },
		{ "depth", 0, 0, G_OPTION_ARG_FILENAME, &texts.depth,
		  "light hooks no system call; full adds who set what, with stacks", "DEPTH" },
		{ "search-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &watch->search_dirs,
		  "Look for debug files in DIR and below; repeatable", "DIR" },
		{ NULL },
	};
	g_autoptr(GArray) entries = g_array_new(true, true, sizeof(GOptionEntry));
	g_autofree char *commands = command_list();
	g_autofree char *overview = g_strdup_printf("%s\n\nOther commands:\n%s", summary, commands);
	g_autoptr(GError) error = NULL;

	entries_append(entries, shared);
	entries_append(entries, own);
	if (!command_parse(&argc, argv, "-- COMMAND [ARG...]", g_strchomp(overview), examples,
			   (GOptionEntry *)entries->data, &watch->command))
		return false;
	if (argc > 1)
		return command_fail(false,
				    "'%s' is not a command of %s; to run a program, put -- "
				    "before it",
				    argv[1], g_get_prgname());
	options->quiet = texts.quiet;
	options->output_given = watch->output;
	watch->output = watch->output ?: DEFAULT_RECORDING;
	return texts_apply(&texts, watch, &error) || command_fail(false, "%s", error->message);
}
