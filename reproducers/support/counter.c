/* Opens software perf events. */
#include "reproducers/support/counter.h"

struct perf_event_attr counter_describe(enum perf_sw_ids kind, uint64_t period)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = kind,
		.sample_period = period,
		.wakeup_events = 1,
		.exclude_kernel = true,
		.exclude_hv = true,
	};
}

int counter_open(struct perf_event_attr *attributes, unsigned long flags)
{
	int fd = (int)syscall(SYS_perf_event_open, attributes, 0, -1, -1, flags);

	if (fd < 0 && errno == EACCES)
		skipped("needs root, or a lower kernel.perf_event_paranoid");
	if (fd < 0)
		skipped("needs a kernel that has this kind of perf event: %m");
	return fd;
}

struct perf_event_mmap_page *counter_map(int fd)
{
	void *ring = mmap(NULL, (1 + COUNTER_RING_PAGES) * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED,
			  fd, 0);

	must(ring);
	return ring;
}

void pages_touch(unsigned count)
{
	/* One at a time, so that no larger page can serve several. */
	while (count--) {
		char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				  -1, 0);

		must(page);
		*(volatile char *)page = 1;
		munmap(page, PAGE);
	}
}
