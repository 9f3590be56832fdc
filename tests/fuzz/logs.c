/* Any bytes as a log: its lines, dates, audit records and kernel messages, and their merging. */
#include "probes/imports/imports.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void event_check(void *context, const struct event *event)
{
	uint64_t *last_id = context;

	assert(event->id > *last_id);
	assert(event->pid >= 0);
	*last_id = event->id;
	event_unref(event_copy(event));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);

	if (log_importer.detect(data, size))
		log_importer.parse("fuzz", bytes, &(struct import_options){ 0 },
				   (struct event_sink){ event_check, &(uint64_t){ 0 } }, NULL);
	return 0;
}
