/* Findings as text: warnings first, with repeats folded. */
#include "reports/explanation/groups.h"
#include "reports/explanation/inquiry.h"

#define FINDINGS_SHOWN 10

static void finding_print(struct sheet sheet, const struct explanation *explanation,
			  const struct group *group)
{
	const struct verdict *finding = group->first;

	fputc('\n', sheet.stream);
	paragraph_print(sheet, finding->serious ? "Warning: " : "Note: ", "%s%s%s", finding->id,
			finding->subject ? phrase(" in %s", say_who(finding->subject)) : "",
			finding->count > 1 ? phrase(", %s", say_times(finding->count)) : "");
	paragraph_print(sheet, "  ", "%s", finding->summary);
	if (finding->serious && finding->subject && !explanation->options.checkup)
		chain_print(sheet, &explanation->coverage, finding->chain);
	if (finding->serious && finding->advice)
		paragraph_print(sheet, "  Fix: ", "%s", finding->advice);
	others_print(sheet, "  ", group);
}

/* A death's own account already tells of its files, and of the hazard that came true. */
static bool told_with_death(const struct explanation *explanation, const struct verdict *finding)
{
	const struct ending *ending =
		finding->subject ? g_hash_table_lookup(explanation->last_ended,
						       GINT_TO_POINTER(finding->subject->pid))
				 : NULL;

	return !strcmp(finding->id, "unfinished-file") ||
	       (ending && !strcmp(finding->id, "exec-hazard") &&
		g_str_has_suffix(ending->verdict->id, "-survived-exec"));
}

void findings_print(const struct explanation *explanation, FILE *stream)
{
	struct sheet sheet = sheet_of(stream, explanation->options.width);
	struct groups groups = groups_new();
	uint64_t unshown = explanation->findings.omitted;

	for (int warning = 1; warning >= 0; warning--) {
		for (unsigned i = 0; i < explanation->findings.list->len; i++) {
			const struct verdict *finding = explanation->findings.list->pdata[i];

			if (finding->serious == warning && !told_with_death(explanation, finding))
				groups_add(&groups, finding, finding,
					   explanation_finding_likeness(explanation, i));
		}
	}
	for (unsigned i = 0; i < groups.list->len; i++) {
		const struct group *group = groups.list->pdata[i];

		if (i < FINDINGS_SHOWN)
			finding_print(sheet, explanation, group);
		else
			unshown += 1 + group->others;
	}
	unshown_print(sheet, unshown, "finding");
	groups_clear(&groups);
	phrases_release();
}
