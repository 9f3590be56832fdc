/* Counts samples and losses, and words them. */
#include "reports/profile/tally.h"

#include "core/stacks/perf_map.h"

#define PLURAL(count) ((count) == 1 ? "" : "s")

void tally_init(struct tally *tally)
{
	*tally = (struct tally){ .function_by_frame = g_ptr_array_new() };
	costs_init(&tally->functions);
}

void tally_clear(struct tally *tally)
{
	sources_free(tally->sources);
	g_free(tally->path);
	costs_clear(&tally->functions);
	g_ptr_array_unref(tally->function_by_frame);
}

static void loss_note(struct tally *tally, const struct loss_event *loss)
{
	if (loss->kind == LOST_SAMPLES)
		tally->lost_samples += loss->count;
	else if (loss->kind == LOST_EVENTS || loss->kind == LOST_SIGNALS)
		tally->lost_events += loss->count;
	else if (loss->kind == LOST_MAPPINGS)
		tally->lost_mappings += MAX(loss->count, 1);
	else if (loss->kind == LOST_THROTTLED)
		tally->throttles += MAX(loss->count, 1);
	else if (loss->kind == LOST_SAMPLING)
		tally->sampling_stops++;
}

void tally_note(struct tally *tally, const struct event *event)
{
	if (event->type == EVENT_SAMPLING) {
		tally->sampling = event->sampling;
		tally->sampling.event = string_intern(event->sampling.event ?: "unknown");
		tally->sampling.unit = string_intern(event->sampling.unit ?: "count");
	} else if (event->type == EVENT_LOSS) {
		loss_note(tally, &event->loss);
	} else if (event->type == EVENT_DAMAGE) {
		tally->damaged_bytes += event->damage.size;
		tally->cut_short |= event->damage.cut_short;
	}
}

const struct stack *sample_stack(const struct event *sample)
{
	static struct stack *unknown;

	if (sample->stack && sample->stack->depth)
		return sample->stack;
	if (g_once_init_enter(&unknown)) {
		struct stack *stack = stack_new(1, STACK_NOT_CAPTURED);

		stack->frames[0] = frame_intern(module_intern(NULL, NULL), 0, MODULE_UNKNOWN);
		g_once_init_leave(&unknown, stack);
	}
	return unknown;
}

/* In a stripped binary, the addresses of one function share the name "libfoo.so+0xSTART". */
static const char *function_name(const struct tally *tally, const struct frame *frame)
{
	uint64_t start = 0;

	if (frame->inside)
		start = frame->offset - (frame->inside - 1);
	else if (tally->sources && !frame->function)
		start = sources_function_start(tally->sources, frame);

	return frame_name(start ? &(struct frame){ frame->module, start } : frame);
}

static struct cost *function_learn(struct tally *tally, const struct frame *frame)
{
	GPtrArray *known = tally->function_by_frame;

	if (frame->number >= known->len)
		g_ptr_array_set_size(known, frame->number + frame->number / 2 + 1);
	known->pdata[frame->number] = costs_find_interned(
		&tally->functions, function_name(tally, frame), frame->module->path);
	return known->pdata[frame->number];
}

struct cost *tally_function(struct tally *tally, const struct frame *frame)
{
	const GPtrArray *known = tally->function_by_frame;

	if (G_LIKELY(frame->number < known->len && known->pdata[frame->number]))
		return known->pdata[frame->number];
	return function_learn(tally, frame);
}

/*
 * A function's total is the number of samples that passed while it was on the stack: the count so
 * far is subtracted as it enters and added as it leaves. So only frames that changed cost anything.
 */
static void path_shorten(struct tally *tally, uint32_t depth)
{
	for (; tally->depth > depth; tally->depth--) {
		struct cost *function = tally->path[tally->depth - 1].function;

		if (!--function->active)
			function->total += tally->samples;
	}
}

static void path_extend(struct tally *tally, const struct stack *stack)
{
	if (G_UNLIKELY(stack->depth > tally->path_room)) {
		tally->path_room = 2 * stack->depth;
		tally->path = g_renew(struct tally_step, tally->path, tally->path_room);
	}
	for (; tally->depth < stack->depth; tally->depth++) {
		const struct frame *frame = stack->frames[stack->depth - 1 - tally->depth];
		struct cost *function = tally_function(tally, frame);

		if (!function->active++)
			function->total -= tally->samples;
		tally->path[tally->depth] = (struct tally_step){ frame, function };
	}
}

void tally_add(struct tally *tally, const struct stack *stack, uint64_t count, uint64_t period)
{
	uint32_t most = MIN(tally->depth, stack->depth), shared = 0;

	while (shared < most &&
	       tally->path[shared].frame == stack->frames[stack->depth - 1 - shared])
		shared++;
	path_shorten(tally, shared);
	path_extend(tally, stack);
	tally->path[tally->depth - 1].function->self += count;
	tally->samples += count;
	tally->period += period;
	tally->ends[MIN(stack->end, STACK_END_COUNT - 1)] += count;
}

void tally_settle(struct tally *tally)
{
	path_shorten(tally, 0);
}

double tally_sample_time(const struct tally *tally)
{
	const struct sampling_event *sampling = &tally->sampling;

	if (!g_strcmp0(sampling->unit, "nanoseconds") && tally->period)
		return (double)tally->period / tally->samples;
	/* The kernel keeps a frequency only for an event that ticks whenever the thread runs. */
	if (sampling->frequency &&
	    (strstr(sampling->event, "cycles") || strstr(sampling->event, "clock")))
		return (double)NS_PER_S / sampling->frequency;
	return 0;
}

char *tally_describe(const struct tally *tally)
{
	const struct sampling_event *sampling = &tally->sampling;
	GString *text = g_string_new(NULL);
	double time = tally->samples * tally_sample_time(tally);

	g_string_printf(text, "%s sample%s", figure_count(tally->samples).text,
			PLURAL(tally->samples));
	if (time)
		g_string_append_printf(text, ", %s of CPU", figure_time(time).text);
	if (sampling->event) {
		g_string_append_printf(text, " (%s", sampling->event);
		if (sampling->frequency)
			g_string_append_printf(text, " at %u Hz", sampling->frequency);
		g_string_append(text, sampling->kernel ? ")" : ", user space only)");
	}
	return g_string_free(text, false);
}

static void truncation_describe(const struct tally *tally, GString *text)
{
	uint64_t truncated = tally->samples - tally->ends[STACK_COMPLETE];
	const char *separator = ": ";

	if (!truncated) {
		g_string_append(text, " No stacks truncated.");
		return;
	}
	g_string_append_printf(text, " %s stack%s (%s) truncated", figure_count(truncated).text,
			       PLURAL(truncated), figure_share(truncated, tally->samples).text);
	for (enum stack_end end = STACK_COMPLETE + 1; end < STACK_END_COUNT; end++) {
		if (!tally->ends[end])
			continue;
		g_string_append_printf(text, "%s%s %s", separator,
				       figure_count(tally->ends[end]).text, stack_end_name(end));
		separator = ", ";
	}
	g_string_append_c(text, '.');
}

static void gap_describe(GString *text, const char *format, uint64_t count)
{
	if (count)
		g_string_append_printf(text, format, figure_count(count).text, PLURAL(count));
}

char *tally_describe_gaps(const struct tally *tally)
{
	GString *text = g_string_new(NULL);
	uint64_t lost = tally->lost_samples;

	if (lost)
		g_string_printf(text, "%s sample%s (%s) lost.", figure_count(lost).text,
				PLURAL(lost), figure_share(lost, lost + tally->samples).text);
	else if (tally->cut_short || tally->damaged_bytes)
		g_string_assign(text, "No samples lost in what could be read.");
	else
		g_string_assign(text, "No samples lost.");
	truncation_describe(tally, text);
	gap_describe(text, " The kernel throttled sampling %s time%s.", tally->throttles);
	gap_describe(text, " The kernel ended sampling at %s privileged exec%s.",
		     tally->sampling_stops);
	gap_describe(text, " %s mapping%s lost, so some frames may lack names.",
		     tally->lost_mappings);
	gap_describe(text, " %s event%s lost.", tally->lost_events);
	gap_describe(text, " %s damaged byte%s skipped.", tally->damaged_bytes);
	if (tally->cut_short)
		g_string_append(text, " The file is cut short.");
	return g_string_free(text, false);
}

bool tally_has_gaps(const struct tally *tally)
{
	return tally->lost_samples || tally->samples != tally->ends[STACK_COMPLETE] ||
	       tally->throttles || tally->sampling_stops || tally->lost_mappings ||
	       tally->lost_events || tally->damaged_bytes || tally->cut_short;
}

json_t *tally_json(const struct tally *tally)
{
	const struct sampling_event *sampling = &tally->sampling;
	double time = tally_sample_time(tally);
	const struct {
		const char *key;
		uint64_t count;
	} counts[] = {
		{ "samples", tally->samples },
		{ "lost_samples", tally->lost_samples },
		{ "complete_stacks", tally->ends[STACK_COMPLETE] },
		{ "throttles", tally->throttles },
		{ "sampling_stops", tally->sampling_stops },
		{ "lost_mappings", tally->lost_mappings },
		{ "lost_events", tally->lost_events },
		{ "damaged_bytes", tally->damaged_bytes },
		{ "period", tally->period },
	};
	json_t *object = json_object();
	json_t *ends = json_object();

	for (size_t at = 0; at < G_N_ELEMENTS(counts); at++)
		json_object_set_new(object, counts[at].key, json_integer(counts[at].count));
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		json_object_set_new(ends, stack_end_name(end), json_integer(tally->ends[end]));
	json_object_update_new(
		object,
		json_pack("{so sb so so so so sb}", "stack_ends", ends, "cut_short",
			  tally->cut_short, "cpu_seconds",
			  time ? json_real(time * tally->samples / NS_PER_S) : json_null(), "event",
			  text_json(sampling->event), "unit", text_json(sampling->unit),
			  "frequency",
			  sampling->frequency ? json_integer(sampling->frequency) : json_null(),
			  "kernel", sampling->kernel));
	return object;
}

/* Runtimes name their code only when asked to. */
static void generated_code_advise(const struct tally *tally, const struct terminal *terminal)
{
	uint64_t unnamed = 0;

	for (unsigned at = 0; at < tally->functions.all->len; at++) {
		const struct cost *cost = tally->functions.all->pdata[at];

		if (cost->self && g_str_has_prefix(cost->name, "perf-") &&
		    perf_map_pid(cost->place))
			unnamed += cost->self;
	}
	if (unnamed > tally->samples / 10)
		terminal_say(
			terminal, STYLE_PLAIN,
			"%s is in generated code that no perf map names. Start Node with "
			"--perf-basic-prof. Start Java with -XX:+PreserveFramePointer, and run "
			"`jcmd PID Compiler.perfmap`.",
			figure_share(unnamed, tally->samples).text);
}

void tally_print(const struct tally *tally, const struct terminal *terminal)
{
	g_autofree char *totals = tally_describe(tally);
	g_autofree char *gaps = tally_describe_gaps(tally);

	terminal_say(terminal, STYLE_STRONG, "%s", totals);
	terminal_say(terminal, tally_has_gaps(tally) ? STYLE_PLAIN : STYLE_FAINT, "%s", gaps);
	generated_code_advise(tally, terminal);
}

char *tally_figures(const struct tally *tally, uint64_t count)
{
	double time = tally_sample_time(tally);

	if (!count)
		return g_strdup("-\t");
	return g_strdup_printf("%s\t%s", figure_share(count, tally->samples).text,
			       (time ? figure_time(count * time) : figure_count(count)).text);
}

void tally_print_costs(const struct tally *tally, const GPtrArray *ranked, const char *name,
		       const char *place, unsigned limit, const struct terminal *terminal)
{
	struct table *table = table_new("Self\t\tTotal\t", name, place);

	for (unsigned at = 0; at < MIN(ranked->len, limit); at++) {
		const struct cost *cost = ranked->pdata[at];
		g_autofree char *self = tally_figures(tally, cost->self);
		g_autofree char *total = tally_figures(tally, cost->total);
		g_autofree char *figures = g_strjoin("\t", self, total, NULL);

		table_add(table, STYLE_PLAIN, figures, cost->name, cost_place_name(cost));
	}
	table_print(table, terminal);
}
