/* How many signals does a perf descriptor send for a known number of overflows? */
#include "reproducers/support/counter.h"

#include <sys/ioctl.h>

#define PERIOD 50
#define OVERFLOWS 20

int main(void)
{
	struct perf_event_attr faults = counter_describe(PERF_COUNT_SW_PAGE_FAULTS, PERIOD);
	uint64_t count;

	faults.disabled = true;
	faults.wakeup_events = variant("batched") ? 5 : 1;

	int fd = counter_open(&faults, 0);

	counter_map(fd);
	handle(SIGNAL_38, count_signal, SA_RESTART);
	descriptor_arm(fd, SIGNAL_38);
	must(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	/* The half period leaves room for the few faults that the handler's first run takes. */
	pages_touch(PERIOD * OVERFLOWS + PERIOD / 2);
	must(ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	spin(10);
	must(read(fd, &count, sizeof(count)));
	observed("%d signals for %d overflows", signals_counted, (int)(count / PERIOD));
}
