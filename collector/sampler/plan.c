/* Chooses the event, the size of the rings and the size of the stack copy. */
#include "collector/sampler/plan.h"

#include "probes/perf/access.h"
#include "probes/perf/open.h"
#include "probes/perf/registers.h"

#include <errno.h>

/* How long a busy CPU may go undrained: what we ask for, and the least that we make do with. */
#define RING_MS_WANTED 40
#define RING_MS_MIN 10
#define RING_SIZE_WANTED_MIN (4UL << 20)

#define SAMPLE_BYTES_BESIDE_STACK 512
#define STACK_BYTES_MIN 4096

/* The rate to provide for when samples come by count. */
#define FREQUENCY_ASSUMED 20000

/* The kernel stretches a shorter period to this, and would still report the one asked for. */
#define CLOCK_PERIOD_MIN_NS 10000

static size_t bytes_written(const struct perf_event_attr *attr, unsigned milliseconds)
{
	uint64_t frequency = attr->freq ? attr->sample_freq : FREQUENCY_ASSUMED;

	return (attr->sample_stack_user + SAMPLE_BYTES_BESIDE_STACK) * frequency * milliseconds /
	       1000;
}

static struct perf_event_attr attr_wanted(const struct sampler_options *options, bool kernel,
					  bool wide)
{
	struct perf_event_attr attr = perf_attr_idle();

	/* The raw field is empty, but for the records in which BPF hands over a goroutine. */
	attr.sample_type =
		PERF_SAMPLE_IP | PERF_SAMPLE_ID | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
	attr.freq = !options->period;
	attr.sample_period = options->period ?: options->frequency;
	/* Asked for a fixed period, software events would ignore it and sample every time. */
	if (attr.freq)
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	if (options->stack_bytes) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = perf_registers_wanted();
		attr.sample_stack_user = options->stack_bytes;
	}
	attr.exclude_kernel = attr.exclude_callchain_kernel = !kernel;
	attr.read_format = PERF_FORMAT_LOST;
	attr.inherit = !wide;
	/* Many kernels mislabel other events' mappings once one asks for build ids: spare the host.
	 */
	attr.build_id = !wide;
	perf_attr_track(&attr);
	return attr;
}

static bool features_fit(struct perf_event_attr *attr, GError **error)
{
	long limit = perf_setting("max_sample_rate", LONG_MAX);

	if (attr->freq && attr->sample_freq > (uint64_t)limit)
		return fail(error, EINVAL,
			    "can't sample at %llu Hz: kernel.perf_event_max_sample_rate is %ld; "
			    "lower -F, or raise that with sysctl",
			    attr->sample_freq, limit);

	auto_close int fd = perf_open_fitted(attr, 0, -1);

	return fd >= 0 || perf_refusal(0, errno, error);
}

/* The rings belong to idle events on ourselves, and so outlive any one of the targets' events. */
static bool rings_fit(struct plan *plan, GError **error)
{
	struct perf_event_attr *attr = &plan->attr;
	struct perf_event_attr owner = perf_attr_idle();
	size_t wanted = MAX(bytes_written(attr, RING_MS_WANTED), RING_SIZE_WANTED_MIN);

	owner.use_clockid = attr->use_clockid;
	owner.clockid = attr->clockid;
	plan->rings = rings_open(&owner, 0, wanted, error);
	if (!plan->rings)
		return false;
	while (bytes_written(attr, RING_MS_MIN) > rings_size(plan->rings) &&
	       attr->sample_stack_user / 2 >= STACK_BYTES_MIN)
		attr->sample_stack_user = attr->sample_stack_user / 16 * 8;
	return true;
}

/* On every CPU, because where cores are of two kinds a hardware event exists on only one kind. */
static bool event_try(struct plan *plan, const struct event_kind *event)
{
	plan->event = event;
	plan->attr.type = event->type;
	plan->attr.config = event->config;
	for (size_t ring = 0; ring < rings_count(plan->rings); ring++) {
		auto_close int fd = perf_open(&plan->attr, 0, rings_cpu(plan->rings, ring), 0);

		if (fd < 0)
			return false;
	}
	return true;
}

static bool event_fit(struct plan *plan, const struct event_kind *event, GError **error)
{
	if (!event && event_try(plan, event_kind_named("cycles")))
		return true;
	event = event ?: event_kind_named("cpu-clock");
	if (event->kernel_only && plan->attr.exclude_kernel)
		return fail(error, EACCES,
			    "can't sample %s, which happen in the kernel: run as root, or "
			    "`sudo sysctl kernel.perf_event_paranoid=1`",
			    event->name);
	if (event_try(plan, event))
		return true;
	if (errno == ENOENT || errno == EOPNOTSUPP || errno == ENODEV || errno == EINVAL)
		return fail(error, errno,
			    "can't sample %s: this machine has no such counter, as is usual in a "
			    "virtual one; -e cpu-clock works everywhere",
			    event->name);
	return perf_refusal(0, errno, error);
}

bool plan_make(struct plan *plan, const struct sampler_options *options,
	       const struct targets *targets, GError **error)
{
	bool wide = targets->all || targets->cgroup;
	bool kernel;

	if (!perf_access_check(wide ? PERF_ANY_PROCESS : 0, &kernel, error))
		return false;
	plan->attr = attr_wanted(options, kernel, wide);
	if (!features_fit(&plan->attr, error) || !rings_fit(plan, error) ||
	    !event_fit(plan, options->event, error))
		return false;
	if (options->period && options->period < CLOCK_PERIOD_MIN_NS &&
	    event_kind_is_clock(plan->event))
		return fail(error, EINVAL,
			    "-c counts nanoseconds for %s, and takes at least %d; or use -F",
			    plan->event->name, CLOCK_PERIOD_MIN_NS);
	/* An idle CPU's clock runs too. Counters stop by themselves, and some reject the bit. */
	plan->attr.exclude_idle = plan->attr.type == PERF_TYPE_SOFTWARE;
	return true;
}

void plan_blind_spot(struct event_sink sink, const char *text, const char *remedy)
{
	struct event event = event_blank(EVENT_BLIND_SPOT, FROM_PERF, clock_now(), 0, 0);

	event.blind_spot = (struct blind_spot_event){ text, remedy };
	event_emit(sink, &event);
}

void plan_announce(const struct plan *plan, const struct sampler_options *options,
		   struct event_sink sink)
{
	const struct perf_event_attr *attr = &plan->attr;
	struct event event = event_blank(EVENT_SAMPLING, FROM_PERF, clock_now(), 0, 0);

	event.sampling = (struct sampling_event){
		.event = plan->event->name,
		.unit = event_kind_unit(plan->event),
		.frequency = attr->freq ? attr->sample_freq : 0,
		.stack_bytes = attr->sample_stack_user,
		.kernel = !attr->exclude_kernel,
	};
	event_emit(sink, &event);
	if (attr->exclude_kernel)
		plan_blind_spot(sink, "time in the kernel is not sampled",
				"run as root, or `sudo sysctl kernel.perf_event_paranoid=1`");
	if (attr->sample_stack_user < options->stack_bytes) {
		g_autofree char *text = g_strdup_printf(
			"only %u bytes of each stack are copied, to fit the locked-memory limit",
			attr->sample_stack_user);

		plan_blind_spot(sink, text, "raise `ulimit -l`, or lower -F");
	}
}
