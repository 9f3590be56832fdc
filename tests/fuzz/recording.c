/* Reads bytes as a recording and, past its checksums, as one block of records. */
#include "core/recording/codec.h"
#include "core/recording/reader.h"
#include "reports/event_log.h"
#include "reports/explanation.h"

struct readers {
	struct event_log *log;
	struct explanation *explanation;
	GString *line;
};

static void event_read(void *context, const struct event *event)
{
	struct readers *readers = context;

	g_free(event_log_line(readers->log, event, event_log_name(readers->log, event->pid)));
	event_log_json(readers->log, event, g_string_truncate(readers->line, 0));
	event_log_follow(readers->log, event);
	explanation_add(readers->explanation, event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
	g_autoptr(FILE) nowhere = fopen("/dev/null", "w");
	struct readers readers = { event_log_new(),
				   explanation_new(&(struct explanation_options){ 0 }),
				   g_string_new(NULL) };
	struct event_sink sink = { event_read, &readers };
	struct decoder *decoder = decoder_new();

	if (!recording_parse("fuzz", bytes, RECORDING_EVENTS | RECORDING_SAMPLES, sink, NULL))
		decoder_run(decoder, data, size, sink);
	explanation_finish(readers.explanation);
	explanation_print(readers.explanation, nowhere);
	json_decref(explanation_json(readers.explanation));
	decoder_free(decoder);
	explanation_free(readers.explanation);
	event_log_free(readers.log);
	g_string_free(readers.line, true);
	return 0;
}
