/* The table of events. */
#include "probes/perf/event_kinds.h"

#include <linux/perf_event.h>

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config
#define LOAD_MISSES(cache)                                                                   \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_READ << 8 | \
				    PERF_COUNT_HW_CACHE_RESULT_MISS << 16

static const struct event_kind kinds[] = {
	{ "cycles", HARDWARE(CPU_CYCLES), "cpu-cycles" },
	{ "instructions", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", HARDWARE(CACHE_MISSES) },
	{ "branches", HARDWARE(BRANCH_INSTRUCTIONS), "branch-instructions" },
	{ "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "L1-dcache-load-misses", LOAD_MISSES(L1D) },
	{ "L1-icache-load-misses", LOAD_MISSES(L1I) },
	{ "LLC-load-misses", LOAD_MISSES(LL) },
	{ "dTLB-load-misses", LOAD_MISSES(DTLB) },
	{ "iTLB-load-misses", LOAD_MISSES(ITLB) },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK) },
	{ "task-clock", SOFTWARE(TASK_CLOCK) },
	{ "page-faults", SOFTWARE(PAGE_FAULTS), "faults" },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES), "cs", true },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "migrations", true },
};

const struct event_kind *event_kind_named(const char *name)
{
	for (const struct event_kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++)
		if (g_str_equal(kind->name, name) || !g_strcmp0(kind->alias, name))
			return kind;
	return NULL;
}

const struct event_kind *event_kind_find(uint32_t type, uint64_t config)
{
	for (const struct event_kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++)
		if (kind->type == type && kind->config == config)
			return kind;
	return NULL;
}

bool event_kind_is_clock(const struct event_kind *kind)
{
	return kind && g_str_has_suffix(kind->name, "-clock");
}

const char *event_kind_unit(const struct event_kind *kind)
{
	return event_kind_is_clock(kind) ? "nanoseconds" : "count";
}

char *event_kind_list(void)
{
	GString *list = g_string_new(kinds[0].name);

	for (size_t at = 1; at < G_N_ELEMENTS(kinds); at++)
		g_string_append_printf(list, ", %s", kinds[at].name);
	return g_string_free(list, false);
}
