/* Grouping verdicts, and saying what was folded away. */
#include "reports/explanation/groups.h"

struct groups groups_new(void)
{
	return (struct groups){ g_ptr_array_new_with_free_func(g_free),
				g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
}

void groups_clear(struct groups *groups)
{
	g_ptr_array_unref(groups->list);
	g_hash_table_unref(groups->by_key);
}

void groups_add(struct groups *groups, const struct verdict *verdict, const void *item,
		const char *distinction)
{
	const struct identity *subject = verdict->subject, *culprit = verdict->culprit.identity;
	char *key = g_strdup_printf("%s %d %d %s %s %s", verdict->id, verdict->signo,
				    verdict->certainty, subject ? subject->comm ?: "" : "",
				    culprit ? culprit->comm ?: "" : "", distinction ?: "");
	struct group *group = g_hash_table_lookup(groups->by_key, key);

	if (group) {
		if (group->others < PIDS_SHOWN)
			group->pids[group->others] = subject ? subject->pid : 0;
		group->others++;
		g_free(key);
		return;
	}
	group = g_new0(struct group, 1);
	group->first = item;
	g_ptr_array_add(groups->list, group);
	g_hash_table_insert(groups->by_key, key, group);
}

void others_print(struct sheet sheet, const char *lead, const struct group *group)
{
	const char *pids = "";

	for (unsigned i = 0; i < MIN(group->others, PIDS_SHOWN); i++)
		pids = phrase("%s%s%d", pids, i ? ", " : "", group->pids[i]);
	if (group->others)
		paragraph_print(sheet, lead, "The same for %" PRIu64 " more: pid %s%s.",
				group->others, pids, group->others > PIDS_SHOWN ? ", …" : "");
}

void unshown_print(struct sheet sheet, uint64_t count, const char *noun)
{
	if (count)
		fprintf(sheet.stream,
			"\nAnd %" PRIu64 " more %s%s: see --json, or pick a process with --pid.\n",
			count, noun, count == 1 ? "" : "s");
}
