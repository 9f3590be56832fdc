/* Does a perf descriptor still signal once it is closed, with or without its ring mapped? */
#include "reproducers/support/counter.h"

int main(void)
{
	struct perf_event_attr faults = counter_describe(PERF_COUNT_SW_PAGE_FAULTS, 1);
	int fd = counter_open(&faults, 0);

	handle(SIGIO, count_signal, SA_RESTART);
	if (variant("mapped"))
		counter_map(fd);
	descriptor_arm(fd, 0);
	pages_touch(20);
	if (!signals_counted)
		observed("silent even while open");
	close(fd);
	spin(10);
	signals_counted = 0;
	pages_touch(20);
	spin(10);
	observed(signals_counted ? "still signals" : "silent");
}
