/* The explanation as text: the abnormal deaths in full, then findings, with repeats folded. */
#include "reports/event_text.h"
#include "reports/explanation/groups.h"
#include "reports/explanation/inquiry.h"

#define DEATHS_SHOWN 10
#define FILES_SHOWN 5
#define MOMENT_FRAMES_SHOWN 4
#define THREADS_SHOWN 16
#define FRAMES_SHOWN 16

static void crash_stack_print(struct sheet sheet, const struct verdict *verdict)
{
	const struct stack *stack = verdict->culprit.stack;

	if (!stack || stack->depth < 2 || blames_outsider(verdict) ||
	    (verdict->culprit.via != VIA_FAULT && !via_is_send(verdict->culprit.via)))
		return;
	for (uint32_t i = 0, shown = 0; i < stack->depth; shown++) {
		const struct frame *frame = stack->frames[i];
		uint32_t repeats = 0;

		if (shown == FRAMES_SHOWN) {
			fprintf(sheet.stream, "       and %u more frames\n", stack->depth - i);
			break;
		}
		for (; i < stack->depth && stack->frames[i] == frame; i++)
			repeats++;
		fprintf(sheet.stream, "%s%s%s\n",
			shown ? "       " : "Stack: ", phrase_take(frame_describe(frame)),
			repeats > 1 ? phrase(" × %u", repeats) : "");
	}
}

static void threads_print(struct sheet sheet, const struct process *process)
{
	g_autoptr(GList) threads = threads_with_stacks(process);
	unsigned count = g_list_length(threads), shown = 0;

	for (GList *at = threads; count > 1 && at && shown < THREADS_SHOWN;
	     at = at->next, shown++) {
		const struct thread *thread = at->data;

		paragraph_print(sheet, phrase("Thread %d: ", thread->tid), "%s",
				phrase_take(stack_describe(thread->state.event->stack, 8)));
	}
	if (count > THREADS_SHOWN)
		fprintf(sheet.stream, "And %u more threads; --json has them all.\n", count - shown);
}

/* From the frame that the samples were counted under. */
static const char *say_moment(const struct moment *moment)
{
	const struct stack *stack = moment->stack;
	const char *text = NULL;

	for (uint32_t at = moment->level, left = MOMENT_FRAMES_SHOWN; at < stack->depth && left--;
	     at = moment_caller(stack, at)) {
		const struct frame *frame = stack->frames[at];
		const char *name = text && frame->function
					   ? frame->function
					   : phrase("%s (%s)", frame->function ?: "unnamed code",
						    module_name(frame->module));

		if (text && g_str_has_prefix(name, "__libc_start"))
			break;
		text = text ? phrase("%s ← %s", text, name) : name;
	}
	return phrase_take(text_printable(text));
}

static void remains_print(struct sheet sheet, const struct ending *ending)
{
	g_autoptr(GPtrArray) files = unfinished_files(ending->process);
	struct moments_summary moments = moments_summarise(ending->moments, ending->verdict->time);

	threads_print(sheet, ending->process);
	for (unsigned i = 0; i < moments.shown; i++) {
		if (!i)
			fprintf(sheet.stream, "Last moments (%u sample%s in %s):\n",
				moments.samples, moments.samples == 1 ? "" : "s",
				say_duration(moments.span));
		fprintf(sheet.stream, "  %3u%%  %s\n",
			100 * moments.top[i].samples / moments.samples,
			say_moment(&moments.top[i]));
	}
	for (unsigned i = 0; i < MIN(files->len, FILES_SHOWN); i++) {
		const struct file_event *file = &((const struct event *)files->pdata[i])->file;

		fprintf(sheet.stream, "May be incomplete: %s (open for writing, %s)\n",
			phrase_take(text_printable(file->object)), say_size(file->size));
	}
	if (files->len > FILES_SHOWN)
		fprintf(sheet.stream, "May be incomplete: %u more files\n",
			files->len - FILES_SHOWN);
}

static void whereabouts_print(struct sheet sheet, const struct explanation *explanation,
			      const struct verdict *verdict)
{
	const struct identity *subject = verdict->subject;
	const char *date = coverage_date(&explanation->coverage, verdict->time);

	if (subject->inner_pid)
		paragraph_print(sheet, "Container: ", "it was pid %d there%s", subject->inner_pid,
				subject->cgroup && strcmp(subject->cgroup, "/") != 0
					? phrase(", in cgroup %s", subject->cgroup)
					: "");
	if (date &&
	    (!explanation->coverage.live || explanation->options.pid || explanation->options.name))
		paragraph_print(sheet, "When: ", "%s", date);
}

static void ending_print(struct sheet sheet, const struct explanation *explanation,
			 const struct ending *ending)
{
	const struct verdict *verdict = ending->verdict;

	if (!verdict->serious && !ending->code && !verdict->signo && !verdict->doubts->len) {
		fprintf(sheet.stream, "%s\n", verdict->headline);
		return;
	}
	title_print(sheet, verdict->headline, certainty_name(verdict->certainty));
	fputc('\n', sheet.stream);
	paragraph_print(sheet, "", "%s", verdict->summary);
	fputc('\n', sheet.stream);
	chain_print(sheet, &explanation->coverage, verdict->chain);
	fputc('\n', sheet.stream);
	culprit_print(sheet, &explanation->coverage, verdict, !explanation->options.hide_arguments);
	crash_stack_print(sheet, verdict);
	whereabouts_print(sheet, explanation, verdict);
	if (verdict->serious)
		remains_print(sheet, ending);
	for (unsigned i = 0; i < verdict->doubts->len; i++)
		paragraph_print(sheet, "Not proven: ", "%s.", (char *)verdict->doubts->pdata[i]);
	if (verdict->advice)
		paragraph_print(sheet, "Fix: ", "%s", verdict->advice);
}

/* The target's own abnormal end leads; its routine one follows the abnormal ends of others. */
static int ending_rank(const struct ending *ending)
{
	if (ending->verdict->serious && strcmp(ending->verdict->id, "exit") != 0)
		return ending->principal ? 0 : 1;
	return ending->principal ? 2 : -1;
}

/* Returns whether all that it printed is proven. */
static bool endings_print(struct sheet sheet, const struct explanation *explanation)
{
	struct groups groups = groups_new();
	uint64_t unshown = 0;
	bool proven = true;
	unsigned count = explanation->endings->len;
	/* In a command's run the first death tends to cause the rest; in a long log, news is last.
	 */
	bool newest_first = !explanation->coverage.launched && count > DEATHS_SHOWN;

	for (int rank = 0; rank <= 2; rank++) {
		for (unsigned i = 0; i < count; i++) {
			unsigned at = newest_first ? count - 1 - i : i;
			const struct ending *ending = explanation->endings->pdata[at];

			if (ending_rank(ending) == rank)
				groups_add(&groups, ending->verdict, ending,
					   explanation_death_likeness(explanation, at));
		}
	}
	for (unsigned i = 0; i < groups.list->len; i++) {
		const struct group *group = groups.list->pdata[i];
		const struct ending *ending = group->first;

		if (i >= DEATHS_SHOWN) {
			unshown += 1 + group->others;
			continue;
		}
		if (i)
			fputc('\n', sheet.stream);
		ending_print(sheet, explanation, ending);
		others_print(sheet, "", group);
		proven &= ending->verdict->certainty == CERTAINTY_PROVEN;
	}
	unshown_print(sheet, unshown, "death");
	groups_clear(&groups);
	return proven;
}

static void routine_print(struct sheet sheet, const struct routine *routine, bool others)
{
	const struct {
		uint64_t count;
		const char *what;
	} kinds[] = {
		{ routine->succeeded, "with status 0" },
		{ routine->failed, "with another status" },
		{ routine->broken_pipes, "by SIGPIPE in a pipeline" },
		{ routine->asked, "on request" },
		{ routine->unknown, "with no status on record" },
	};
	const char *list = NULL;
	uint64_t total = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		if (kinds[i].count)
			list = phrase("%s%s%" PRIu64 " %s", list ?: "", list ? ", " : "",
				      kinds[i].count, kinds[i].what);
		total += kinds[i].count;
	}
	if (routine->unlisted)
		paragraph_print(sheet, "",
				"%" PRIu64
				" later abnormal deaths are not shown; `sigwatch explain "
				"--json` has them all.",
				routine->unlisted);
	if (total)
		paragraph_print(sheet, "", "%" PRIu64 " %sprocess%s ended routinely: %s.", total,
				others ? "other " : "", total == 1 ? "" : "es", list);
	for (int i = 0; i < REQUESTS_SHOWN; i++)
		if (routine->requests[i])
			paragraph_print(sheet, "  ", "%s", routine->requests[i]);
}

static bool has_shown_ending(const struct explanation *explanation)
{
	for (unsigned i = 0; i < explanation->endings->len; i++)
		if (ending_rank(explanation->endings->pdata[i]) >= 0)
			return true;
	return false;
}

static bool has_finding(const struct explanation *explanation, const char *kind)
{
	for (unsigned i = 0; i < explanation->findings.list->len; i++)
		if (!strcmp(((struct verdict *)explanation->findings.list->pdata[i])->id, kind))
			return true;
	return false;
}

static void no_death_print(struct sheet sheet, const struct explanation *explanation)
{
	const struct explanation_options *options = &explanation->options;
	const char *whom = options->pid    ? phrase(" of pid %d", options->pid)
			   : options->name ? phrase(" of %s", options->name)
					   : "";

	if (explanation->coverage.live && explanation->survivors)
		paragraph_print(sheet, "", "No death%s: %s still running where the recording ends.",
				whom,
				explanation->survivors == 1 ? "it was"
							    : phrase("%" PRIu64 " processes were",
								     explanation->survivors));
	else if (has_finding(explanation, "liveness-probe"))
		paragraph_print(sheet, "",
				"No death%s is on record. The calls with signal 0 sent nothing; if "
				"it died, the cause is not in this log.",
				whom);
	else
		paragraph_print(sheet, "", "No death%s is on record here.%s", whom,
				explanation->coverage.finished && !explanation->coverage.damaged
					? " Nothing is cut off or damaged."
					: "");
}

/* They matter where a question is left open, and a core's tell why its stacks are poor. */
static void blind_spots_print(struct sheet sheet, const struct coverage *coverage, bool settled)
{
	unsigned shown = 0;

	for (unsigned i = 0; i < coverage->blind_spots->len; i++) {
		const struct event *event = coverage->blind_spots->pdata[i];

		if (settled && event->from != FROM_CORE)
			continue;
		fputs(shown++ ? "" : "\n", sheet.stream);
		paragraph_print(sheet, "Blind spot: ", "%s", event->blind_spot.text ?: "?");
		/* Unwrapped, so that it can be copied. */
		if (event->blind_spot.remedy)
			fprintf(sheet.stream, "            To see it: %s\n",
				phrase_take(text_printable(event->blind_spot.remedy)));
	}
}

void explanation_print(const struct explanation *explanation, FILE *stream)
{
	struct sheet sheet = sheet_of(stream, explanation->options.width);
	const struct coverage *coverage = &explanation->coverage;
	const struct routine *routine = &explanation->routine;
	bool shown = has_shown_ending(explanation);
	bool folded = memcmp(routine, &(struct routine){ 0 }, sizeof(*routine)) != 0;
	bool settled = endings_print(sheet, explanation) && (shown || coverage->live);

	if (!shown && !folded)
		no_death_print(sheet, explanation);
	if (shown && folded && explanation_is_notable(explanation))
		fputc('\n', sheet.stream);
	routine_print(sheet, routine, shown);
	findings_print(explanation, sheet.stream);
	if (coverage->lost_events)
		fprintf(sheet.stream, "\n%" PRIu64 " events were lost; sigwatch log shows when.\n",
			coverage->lost_events);
	blind_spots_print(sheet, coverage, settled);
	phrases_release();
}
