/* The flat views: by function, module, thread, process and source line. */
#include "reports/profile/views.h"

static void costs_print(const struct profile *profile, const struct costs *costs, const char *name,
			const char *place, const struct view_options *options,
			const struct terminal *terminal)
{
	g_autoptr(GPtrArray) ranked = costs_rank(costs, false);

	tally_print_costs(&profile->tally, ranked, name, place, options->limit, terminal);
	terminal_say_rest(terminal, ranked->len, options->limit);
}

void totals_print(const struct profile *profile, const struct costs *costs, const char *name,
		  const char *place, unsigned limit, const struct terminal *terminal)
{
	g_autoptr(GPtrArray) ranked = costs_rank(costs, true);
	struct table *table = table_new("Total\t", name, place);

	for (unsigned at = 0; at < MIN(ranked->len, limit); at++) {
		const struct cost *cost = ranked->pdata[at];
		g_autofree char *figures = tally_figures(&profile->tally, cost->total);

		table_add(table, STYLE_PLAIN, figures, cost->name, cost->place);
	}
	table_print(table, terminal);
	terminal_say_rest(terminal, ranked->len, limit);
}

static void functions_print(struct profile *profile, const struct view_options *options,
			    const struct terminal *terminal)
{
	costs_print(profile, &profile->tally.functions, "Function", "Module", options, terminal);
}

/* Charges every frame of every stack to what `classify` makes of it. */
static void frames_charge(struct profile *profile, struct costs *costs,
			  struct cost *(*classify)(struct profile *, struct costs *,
						   const struct frame *))
{
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);

	for (unsigned at = 0; at < profile->buckets->len; at++) {
		const struct bucket *bucket = profile_bucket(profile, at);

		for (uint32_t level = 0; level < bucket->stack->depth; level++) {
			const struct frame *frame = bucket->stack->frames[level];
			struct cost *cost = g_hash_table_lookup(known, frame);

			if (!cost) {
				cost = classify(profile, costs, frame);
				g_hash_table_insert(known, (void *)frame, cost);
			}
			costs_charge(costs, cost, level, bucket->count);
		}
	}
}

static struct cost *module_classify(struct profile *profile, struct costs *costs,
				    const struct frame *frame)
{
	return costs_find(costs, frame->module->path, NULL);
}

static void modules_print(struct profile *profile, const struct view_options *options,
			  const struct terminal *terminal)
{
	struct costs modules;

	costs_init(&modules);
	frames_charge(profile, &modules, module_classify);
	costs_print(profile, &modules, "Module", NULL, options, terminal);
	costs_clear(&modules);
}

static struct cost *line_classify(struct profile *profile, struct costs *costs,
				  const struct frame *frame)
{
	const char *function = tally_function(&profile->tally, frame)->name;
	const struct source_line *line = profile_line(profile, frame);
	g_autofree char *file = line ? g_path_get_basename(line->file) : NULL;
	g_autofree char *name = line ? g_strdup_printf("%s:%u %s", file, line->line, function)
				     : g_strdup_printf("(no line) %s", function);

	return costs_find(costs, name, frame->module->path);
}

static void lines_print(struct profile *profile, const struct view_options *options,
			const struct terminal *terminal)
{
	struct costs lines;

	costs_init(&lines);
	frames_charge(profile, &lines, line_classify);
	costs_print(profile, &lines, "Line", "Module", options, terminal);
	costs_clear(&lines);
	if (!g_hash_table_size(profile->lines))
		terminal_say(terminal, STYLE_PLAIN,
			     "No debug information was found; build with -g, or give --search-dir");
}

static struct cost *task_classify(struct costs *costs, const struct sampled_thread *thread,
				  bool by_thread)
{
	g_autofree char *process =
		g_strdup_printf("%s (pid %d)", thread->process_name, thread->pid);
	g_autofree char *name = g_strdup_printf("%s (tid %d)", thread->thread_name, thread->tid);

	return by_thread ? costs_find(costs, name, process) : costs_find(costs, process, NULL);
}

static void tasks_print(struct profile *profile, bool by_thread, unsigned limit,
			const struct terminal *terminal)
{
	struct costs tasks;

	costs_init(&tasks);
	for (unsigned at = 0; at < profile->buckets->len; at++) {
		const struct bucket *bucket = profile_bucket(profile, at);

		costs_charge(&tasks, task_classify(&tasks, bucket->thread, by_thread), 0,
			     bucket->count);
	}
	totals_print(profile, &tasks, by_thread ? "Thread" : "Process",
		     by_thread ? "Process" : NULL, limit, terminal);
	costs_clear(&tasks);
}

static void threads_print(struct profile *profile, const struct view_options *options,
			  const struct terminal *terminal)
{
	tasks_print(profile, true, options->limit, terminal);
}

static void processes_print(struct profile *profile, const struct view_options *options,
			    const struct terminal *terminal)
{
	tasks_print(profile, false, options->limit, terminal);
}

const struct view views[] = {
	{ "functions", functions_print },
	{ "top-down", top_down_print },
	{ "bottom-up", bottom_up_print },
	{ "modules", modules_print },
	{ "threads", threads_print },
	{ "processes", processes_print },
	{ "lines", lines_print, .needs_lines = true },
	{ NULL },
};
