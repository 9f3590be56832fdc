/* Records as `perf record` does, and dies of SIGTERM before the header gets the data's size. */
#include "reproducers/support/counter.h"

struct section {
	uint64_t offset, size;
};

struct file_attributes {
	struct perf_event_attr event;
	struct section ids;
};

struct file_header {
	char magic[8];
	uint64_t size, attribute_size;
	struct section attributes, data, event_types;
	uint64_t features[4];
};

static void recorder(void)
{
	struct file_attributes attributes = { counter_describe(PERF_COUNT_SW_PAGE_FAULTS, 1) };
	struct file_header header = {
		.magic = { 'P', 'E', 'R', 'F', 'I', 'L', 'E', '2' },
		.size = sizeof(header),
		.attribute_size = sizeof(attributes),
		.attributes = { sizeof(header), sizeof(attributes) },
		.data = { .offset = sizeof(header) + sizeof(attributes), .size = 0 },
	};

	attributes.event.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;

	struct perf_event_mmap_page *ring = counter_map(counter_open(&attributes.event, 0));
	int file = must(creat(FILE_EVIDENCE, 0600));

	pages_touch(100);
	must(write(file, &header, sizeof(header)));
	must(write(file, &attributes, sizeof(attributes)));
	must(write(file, (char *)ring + PAGE, ring->data_head));
	raise(SIGTERM);
}

int main(void)
{
	process_run(recorder);
}
