/* What does a perf event's `sigtrap` do to a thread that has SIGTRAP blocked? */
#include "reproducers/support/counter.h"

static void sampled(void)
{
	struct perf_event_attr faults = counter_describe(PERF_COUNT_SW_PAGE_FAULTS, 10);

	faults.sigtrap = true;
	faults.remove_on_exec = true;
	handle(SIGTRAP, count_signal, 0);
	block(SIGTRAP);

	int fd = counter_open(&faults, 0);

	pages_touch(50);
	close(fd);
	if (signals_counted)
		observed("delivered despite the mask");
	unblock(SIGTRAP);
	observed(signals_counted ? "waits until unblocked" : "dropped");
}

int main(void)
{
	int status = process_run(sampled);

	if (status)
		observed("%s", fate(status));
}
