/* Any bytes as a core file. */
#include "probes/imports/imports.h"

/* Copying an event reads all that it points to. */
static void take(void *context, const struct event *event)
{
	event_unref(event_copy(event));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);

	if (core_importer.detect(data, size))
		core_importer.parse("core", bytes, &(struct import_options){},
				    (struct event_sink){ take }, NULL);
	return 0;
}
