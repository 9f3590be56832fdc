/* Any bytes as a perf.data file: its header, its records, and the stacks unwound from them. */
#include "probes/imports/imports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void event_touch(void *context, const struct event *event)
{
	event_unref(event_copy(event));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);

	if (perf_data_importer.detect(data, size))
		perf_data_importer.parse("fuzz", bytes, &(struct import_options){ 0 },
					 (struct event_sink){ event_touch }, NULL);
	return 0;
}
