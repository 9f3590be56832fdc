/* Grouping verdicts, and saying what was folded away. */
#include "reports/explanation/groups.h"

#include "reports/explanation/inquiry.h"

static const char *comm_of(const struct identity *identity)
{
	return identity ? identity->comm ?: "" : "";
}

/* A culprit such as `kill` is a tool, so it matters who ran it. */
static char *likeness_new(const struct verdict *verdict, const char *distinction)
{
	const struct identity *culprit = verdict->culprit.identity ?: &IDENTITY_UNKNOWN;

	return g_strdup_printf(
		"%s %d %d %s %s %u %s %s", verdict->id, verdict->signo, verdict->certainty,
		comm_of(verdict->subject), comm_of(culprit), culprit->uid,
		blames_outsider(verdict) ? comm_of(culprit->parent) : "", distinction);
}

char *explanation_death_likeness(const struct explanation *explanation, size_t index)
{
	const struct ending *ending = explanation->endings->pdata[index];
	const struct verdict *verdict = ending->verdict;
	uint64_t cited = 0;

	for (unsigned i = 0; i < verdict->chain->len; i++) {
		const struct event *event = g_array_index(verdict->chain, struct link, i).event;

		if (event->type == EVENT_SIGNAL && signal_is_valid(event->signal.signo))
			cited |= SIGNAL_BIT(event->signal.signo);
	}

	return likeness_new(verdict, phrase("%d %" PRIx64 " %s", ending->code, cited,
					    say_stack(verdict->culprit.stack) ?: ""));
}

char *explanation_finding_likeness(const struct explanation *explanation, size_t index)
{
	const struct verdict *finding = explanation->findings.list->pdata[index];

	return likeness_new(finding, blames_outsider(finding) ? "" : finding->summary ?: "");
}

struct groups groups_new(void)
{
	return (struct groups){ g_ptr_array_new_with_free_func(g_free),
				g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
}

void groups_clear(struct groups *groups)
{
	g_ptr_array_unref(groups->list);
	g_hash_table_unref(groups->by_likeness);
}

void groups_add(struct groups *groups, const struct verdict *verdict, const void *item,
		char *likeness)
{
	const struct identity *subject = verdict->subject;
	struct group *group = g_hash_table_lookup(groups->by_likeness, likeness);

	if (group) {
		if (group->others < PIDS_SHOWN)
			group->pids[group->others] = subject ? subject->pid : 0;
		group->others++;
		g_free(likeness);
		return;
	}
	group = g_new0(struct group, 1);
	group->first = item;
	g_ptr_array_add(groups->list, group);
	g_hash_table_insert(groups->by_likeness, likeness, group);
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
