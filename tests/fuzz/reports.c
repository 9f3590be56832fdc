/* Any events that a recording's block can hold, through each format and view. */
#include "core/recording/codec.h"
#include "reports/exports/report.h"

static void report_try(const uint8_t *block, size_t size, const struct report_options *options)
{
	g_autoptr(FILE) stream = fopen("/dev/null", "w");
	struct report *report = report_new(options, stream);
	struct decoder *decoder = decoder_new();

	decoder_run(decoder, block, size, (struct event_sink){ report_add, report });
	decoder_free(decoder);
	report_write(report, NULL);
	report_free(report);
}

int LLVMFuzzerTestOneInput(const uint8_t *block, size_t size)
{
	struct report_options options = { &text_format, .view_options.limit = 10 };

	for (options.view = views; options.view->name; options.view++)
		report_try(block, size, &options);
	options.view = NULL;
	options.view_options.function = "main";
	for (const struct format *const *format = formats; *format; format++) {
		options.format = *format;
		report_try(block, size, &options);
	}
	return 0;
}
