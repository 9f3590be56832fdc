/* `collect`: runs the sampler inside a watch, and ends with the verdict and the hottest functions.
 */
#include "collector/commands/record.h"

#include "collector/commands/record_options.h"
#include "collector/commands/status_line.h"
#include "core/command.h"
#include "reports/explanation.h"
#include "reports/profile/summary.h"

#include <stdlib.h>
#include <unistd.h>

struct recorder {
	struct record_options options;
	struct sampler *sampler;
	struct explanation *explanation;
	struct summary *summary;
	struct status_line status;
	char *sampling; /* how, for the first line */
	GString *notes; /* what the sampler had to give up */
};

static bool recorder_start(void *context, const struct targets *targets, struct event_sink sink,
			   GError **error)
{
	struct recorder *recorder = context;
	struct sampler_options options = recorder->options.sampler;
	char **command = recorder->options.recorder.watch.command;
	g_autofree char *program = command ? g_find_program_in_path(command[0]) : NULL;

	options.program = program;
	recorder->sampler = sampler_start(&options, targets, sink, error);
	return recorder->sampler;
}

static void recorder_stop(void *context)
{
	struct recorder *recorder = context;

	g_clear_pointer(&recorder->sampler, sampler_stop);
}

static void recorder_begun(void *context, const char *how)
{
	struct recorder *recorder = context;

	if (recorder->options.recorder.quiet)
		return;
	console_print("collect: sampling %s; %s\n%s", recorder->sampling, how,
		      recorder->notes->str);
	recorder->status.wanted = isatty(STDERR_FILENO);
	recorder->status.shares_terminal = recorder->options.recorder.watch.command;
	recorder->status.began = clock_now();
}

static char *sampling_describe(const struct sampling_event *sampling, uint64_t period)
{
	if (period)
		return g_strdup_printf("one in %" G_GUINT64_FORMAT " %s", period, sampling->event);
	return g_strdup_printf("%s at %u Hz", sampling->event, sampling->frequency);
}

static void recorder_observe(void *context, const struct event *event)
{
	struct recorder *recorder = context;

	if (recorder->options.recorder.quiet)
		return;
	if (event->type == EVENT_SAMPLE)
		recorder->status.samples++;
	else if (event->type == EVENT_LOSS && event->loss.kind == LOST_SAMPLES)
		recorder->status.lost += event->loss.count;
	else if (event->type == EVENT_SAMPLING)
		recorder->sampling =
			sampling_describe(&event->sampling, recorder->options.sampler.period);
	else if (event->type == EVENT_BLIND_SPOT && event->from == FROM_PERF)
		g_string_append_printf(recorder->notes, "collect: %s; %s\n", event->blind_spot.text,
				       event->blind_spot.remedy);
	explanation_add(recorder->explanation, event);
	summary_add(recorder->summary, event);
}

static void recorder_tick(void *context, uint64_t file_size)
{
	struct recorder *recorder = context;

	status_line_update(&recorder->status, file_size);
}

static void results_print(struct recorder *recorder)
{
	const char *output[] = { recorder->options.recorder.watch.output, NULL };
	g_autofree char *path = text_command(output);
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	explanation_finish(recorder->explanation);
	explanation_print(recorder->explanation, stream);
	fputc('\n', stream);
	summary_print(recorder->summary, stream);
	fclose(stream);
	console_print("\n%s\nRecorded in %s; see `collect report %s`\n", text, path, path);
	free(text);
}

static void recorder_ended(void *context, const GError *problem)
{
	struct recorder *recorder = context;

	status_line_erase(&recorder->status);
	recorder->status.wanted = false;
	if (!recorder->options.recorder.quiet)
		results_print(recorder);
	if (problem) {
		g_autofree char *message = text_printable(problem->message);

		console_print("collect: %s\n", message);
	}
}

int record_run(int argc, char **argv)
{
	struct recorder recorder = { 0 };
	const struct watch_hooks hooks = {
		.context = &recorder,
		.start = recorder_start,
		.stop = recorder_stop,
		.begun = recorder_begun,
		.observe = recorder_observe,
		.tick = recorder_tick,
		.ended = recorder_ended,
	};
	g_autoptr(GError) error = NULL;

	if (!record_options_parse(&recorder.options, argc, argv))
		return EXIT_RECORDER_FAILED;
	recorder.explanation = explanation_new(&(struct explanation_options){ .text_only = true });
	recorder.summary = summary_new();
	recorder.notes = g_string_new(NULL);

	int status = watch_run(&recorder.options.recorder.watch, &hooks, &error);

	if (error)
		command_fail(0, "%s", error->message);
	watch_exit(status);
}

COMMAND(record, "the same as plain collect, for those used to perf", record_run);
