/* Puts the sampler's parts together, and runs the thread that drains. */
#include "collector/sampler/sampler.h"

#include "collector/sampler/drain.h"
#include "probes/kernel_names.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#define FLUSH_INTERVAL_NS (100 * NS_PER_MS)
#define NICE_HIGHEST (-20)

struct sampler {
	struct plan plan;
	struct spaces *spaces;
	struct counters *counters;
	struct worker *worker;
	struct drain *drain;
	struct event_sink sink;
	GThread *thread;
	int stop_fd;
};

/* Sleeps until a ring needs draining, or `until`. False when told to stop. */
static bool rings_await(struct pollfd *fds, size_t count, uint64_t until)
{
	uint64_t now = clock_now();

	poll(fds, count, until > now ? (int)((until - now) / NS_PER_MS + 1) : 0);
	return !fds[0].revents;
}

/* Newer kernels count as lost the periods that pass while the clock's interrupt is late. */
static void skips_report(const struct sampler *sampler, uint64_t count)
{
	g_autofree char *text =
		g_strdup_printf("the clock's interrupt came too late for %" G_GUINT64_FORMAT
				" periods, so they have no sample",
				count);

	if (count)
		plan_blind_spot(sampler->sink, text, "lower -F");
}

static void *sampler_run(void *context)
{
	struct sampler *sampler = context;
	size_t count = 1 + rings_count(sampler->plan.rings);
	struct pollfd *fds = g_new(struct pollfd, count);
	uint64_t flush_at = clock_now() + FLUSH_INTERVAL_NS;

	/* The rings hold milliseconds, and the targets may fill every CPU. Only root may do this.
	 */
	setpriority(PRIO_PROCESS, gettid(), NICE_HIGHEST);
	fds[0] = (struct pollfd){ sampler->stop_fd, POLLIN };
	for (size_t at = 1; at < count; at++)
		fds[at] = (struct pollfd){ rings_fd(sampler->plan.rings, at - 1), POLLIN };

	while (rings_await(fds, count, flush_at)) {
		drain_read(sampler->drain);

		uint64_t now = clock_now();

		/* A wake-up is costly, so one that the rings caused a little early serves too. */
		if (now + FLUSH_INTERVAL_NS / 4 >= flush_at) {
			flush_at = now + FLUSH_INTERVAL_NS;
			drain_flush(sampler->drain);
		}
	}
	g_free(fds);

	uint64_t lost = counters_disable(sampler->counters);

	drain_read(sampler->drain);
	skips_report(sampler, drain_settle(sampler->drain, lost));
	drain_flush(sampler->drain);
	if (!rings_cover_cpus(sampler->plan.rings))
		plan_blind_spot(sampler->sink, "a CPU that came online was not sampled",
				"record again");
	return NULL;
}

struct sampler *sampler_start(const struct sampler_options *options, const struct targets *targets,
			      struct event_sink sink, GError **error)
{
	struct sampler *sampler = g_new0(struct sampler, 1);
	const struct plan *plan = &sampler->plan;

	sampler->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (sampler->stop_fd < 0)
		fail_errno(error, "can't start sampling");
	if (sampler->stop_fd < 0 || !plan_make(&sampler->plan, options, targets, error)) {
		sampler_stop(sampler);
		return NULL;
	}
	sampler->sink = sink;
	plan_announce(plan, options, sink);
	sampler->spaces = spaces_new(&(struct spaces_options){
		.live = true,
		.search_dirs = options->search_dirs,
		.name_kernel = kernel_name_by_bpf,
	});
	sampler->counters = counters_new(plan, sink);
	sampler->worker = worker_start(plan, sampler->counters, sampler->spaces, sink);
	sampler->drain = drain_new(plan, sampler->spaces, sampler->worker);
	drain_prepare(sampler->drain, targets, options->program);
	if (options->delay_ns)
		drain_skip_until(sampler->drain, clock_now() + options->delay_ns);

	/* The first threads fill the rings while the last are still being attached. */
	sampler->thread = g_thread_new("drain", sampler_run, sampler);
	if (!counters_open(sampler->counters, targets, error))
		g_clear_pointer(&sampler, sampler_stop);
	return sampler;
}

void sampler_stop(struct sampler *sampler)
{
	if (!sampler)
		return;
	if (sampler->thread) {
		eventfd_write(sampler->stop_fd, 1);
		g_thread_join(sampler->thread);
		worker_stop(sampler->worker);
		drain_free(sampler->drain);
		counters_free(sampler->counters);
		spaces_free(sampler->spaces);
	}
	rings_close(sampler->plan.rings);
	descriptor_close(&sampler->stop_fd);
	g_free(sampler);
}
