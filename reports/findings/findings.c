/* Which rules see which events, and the list that they add to. */
#include "reports/findings/findings.h"

#define RULES_MAX 6

static event_rule *const before[EVENT_TYPE_COUNT][RULES_MAX] = {
	[EVENT_SIGNAL] = { count_generated, fault_loop, follow_stops, init_ignored_signal },
	[EVENT_DELIVERY] = { handler_replaced, blocked_for_long },
	[EVENT_SIGACTION] = { handler_replaced },
	[EVENT_CREDENTIALS] = { credentials_changed },
	[EVENT_EXEC] = { exec_hazard_met, privilege_withheld },
};

static event_rule *const after[EVENT_TYPE_COUNT][RULES_MAX] = {
	[EVENT_DELIVERY] = { count_delivered, interrupted_syscalls, restart_loop, handler_nesting,
			     follow_stops, init_ignored_signal },
	[EVENT_TIMER] = { overridden_source_armed },
	[EVENT_DESCRIPTOR] = { overridden_source_armed },
	[EVENT_ALTSTACK] = { altstack_hazard },
	[EVENT_THREAD] = { handler_stuck, follow_stops },
	[EVENT_FORK] = { restart_ended },
	[EVENT_TRACE] = { foreign_tracer },
};

/* These need no watched process. */
static event_rule *const always[EVENT_TYPE_COUNT] = {
	[EVENT_SIGNAL] = refused_or_probed,
	[EVENT_DAMAGE] = recording_damaged,
	[EVENT_LOSS] = sampling_gap,
};

static review_rule *const reviews[] = { exec_hazard, signal_blocked, signals_merged, left_stopped,
					unfinished_file };

static void rules_run(event_rule *const *rules, const struct inspection *inspection,
		      const struct event *event)
{
	if (!inspection->process ||
	    (event->type == EVENT_SIGNAL && !signal_is_valid(event->signal.signo)) ||
	    (event->type == EVENT_DELIVERY && !signal_is_valid(event->delivery.signo)) ||
	    (event->type == EVENT_SIGACTION && !signal_is_valid(event->sigaction.signo)))
		return;
	for (int i = 0; i < RULES_MAX && rules[i]; i++)
		rules[i](inspection, event);
}

void findings_before(const struct inspection *inspection, const struct event *event)
{
	if (always[event->type])
		always[event->type](inspection, event);
	rules_run(before[event->type], inspection, event);
}

void findings_after(const struct inspection *inspection, const struct event *event)
{
	rules_run(after[event->type], inspection, event);
}

void findings_review(const struct inspection *inspection)
{
	for (size_t i = 0; i < G_N_ELEMENTS(reviews); i++)
		reviews[i](inspection);
}

void findings_init(struct findings *findings)
{
	*findings = (struct findings){
		.list = g_ptr_array_new_with_free_func((GDestroyNotify)verdict_free),
		.by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
}

void findings_clear(struct findings *findings)
{
	g_ptr_array_unref(findings->list);
	g_hash_table_unref(findings->by_key);
}

struct verdict *finding_open(const struct inspection *inspection, const char *kind, int signo,
			     const char *key, bool warning)
{
	struct findings *findings = inspection->findings;
	const struct process *process = inspection->process;
	const char *whole_key = phrase("%s %d %" PRIu64 " %d %s", kind, process ? process->pid : 0,
				       process ? process->first_id : 0, signo, key ?: "");
	struct verdict *known = g_hash_table_lookup(findings->by_key, whole_key);

	if (known && (known->serious || !warning)) {
		known->count += 1 + inspection->repeats;
		return NULL;
	}
	if (findings->kept[warning] == FINDINGS_MAX) {
		findings->omitted++;
		return NULL;
	}

	struct verdict *finding =
		verdict_new(kind, process ? process->identity : NULL, signo, inspection->time);

	finding->serious = warning;
	finding->count += inspection->repeats;
	findings->kept[warning]++;
	if (known) {
		finding->count += known->count;
		g_ptr_array_remove(findings->list, known);
	}
	g_ptr_array_add(findings->list, finding);
	g_hash_table_insert(findings->by_key, g_strdup(whole_key), finding);
	return finding;
}

const char *finding_blame_source(const struct inspection *inspection, struct verdict *finding,
				 const struct event *signal)
{
	const struct source *source = process_source(inspection->process, signal);

	if (!source)
		return say_origin(signal);
	verdict_blame_step(finding, &source->armed);
	verdict_cite_step(finding, &source->armed);
	return say_source(source->latest.event);
}

struct signal_counts *counts_of(struct counts *counts, int signo)
{
	if (!counts->signals[signo])
		counts->signals[signo] = g_new0(struct signal_counts, 1);
	return counts->signals[signo];
}

void counts_clear(struct counts *counts)
{
	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		if (counts->signals[signo])
			step_clear(&counts->signals[signo]->overridden);
		g_free(counts->signals[signo]);
	}
	event_unref(counts->stop);
}
