/* Sampling signals that do not measure what their profiler thinks. */
#include "reports/findings/findings.h"

#define SAMPLES_MIN 20
#define MERGED_PERCENT 20
#define IDLE_PERCENT 50

void count_generated(const struct inspection *inspection, const struct event *event)
{
	if (!via_is_source(event->via))
		return;

	struct signal_counts *counts = counts_of(inspection->counts, event->signal.signo);

	counts->generated++;
	counts->merged += event->signal.result == RESULT_MERGED;
}

void count_delivered(const struct inspection *inspection, const struct event *event)
{
	struct signal_counts *counts = inspection->counts->signals[event->delivery.signo];

	if (!counts || event->delivery.action != ACTION_HANDLER)
		return;
	counts->delivered++;
	counts->idle += event->delivery.interruption != INTERRUPTED_NOTHING;
}

/* Whether the signal measures CPU time, so that it should find its thread running. */
static bool samples_cpu(const struct process *process, const struct event *signal)
{
	const struct source *source = process_source(process, signal);

	if (signal->via == VIA_ITIMER)
		return signal->signal.signo != SIGALRM;
	return source && source_samples_cpu(source);
}

void signals_merged(const struct inspection *inspection)
{
	const struct process *process = inspection->process;

	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		const struct signal_counts *counts = inspection->counts->signals[signo];
		const struct traffic *traffic = process->traffic[signo];
		const struct event *signal = traffic ? held(&traffic->handled.signal) : NULL;

		if (!counts || !signal || counts->generated < SAMPLES_MIN || !counts->delivered ||
		    !samples_cpu(process, signal))
			continue;

		uint64_t merged = 100 * counts->merged / counts->generated;
		uint64_t idle = 100 * counts->idle / counts->delivered;
		struct verdict *finding;

		if ((merged < MERGED_PERCENT && idle < IDLE_PERCENT) ||
		    !(finding = finding_open(inspection, "signals-merged", signo, NULL, true)))
			continue;
		verdict_say(finding,
			    "Of %" PRIu64 " %s signals from %s, %" PRIu64 "%% %s, so that "
			    "profiler's numbers are skewed.",
			    counts->generated, signal_name(signo),
			    finding_blame_source(inspection, finding, signal), MAX(merged, idle),
			    merged >= idle ? "were merged into one still pending"
					   : "went to a thread that was asleep");
		verdict_cite_delivery(finding, held(&traffic->handled.delivery));
		verdict_advise(finding, "sample more slowly, with a timer for each thread, or with "
					"collect, which uses no signal.");
	}
}
