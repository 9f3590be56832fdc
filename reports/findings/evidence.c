/* Files that are not whole: the target's, and the recordings of it. */
#include "reports/findings/findings.h"

#include <unistd.h>

#define FILES_CITED 8

GPtrArray *unfinished_files(const struct process *process)
{
	const struct event *exit = process->exit.event;
	GPtrArray *files = g_ptr_array_new();
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	for (int i = (int)process->files->len - 1; i >= 0; i--) {
		const struct event *event = g_array_index(process->files, struct step, i).event;
		const struct file_event *file = &event->file;

		/* exit() flushes the standard streams. */
		if (file->writable && file->object && *file->object == '/' &&
		    (file->fd > STDERR_FILENO || (exit && exit->exit.signo)) &&
		    g_hash_table_add(seen, (void *)file->object))
			g_ptr_array_add(files, (void *)event);
	}
	return files;
}

void unfinished_file(const struct inspection *inspection)
{
	const struct verdict *death = inspection->death;

	if (!death || !death->serious)
		return;

	g_autoptr(GPtrArray) files = unfinished_files(inspection->process);
	struct verdict *finding;

	if (!files->len || !(finding = finding_open(inspection, "unfinished-file", 0, NULL,
						    inspection->process->exit.event->exit.signo)))
		return;
	verdict_say(finding, "%s%s open for writing when it ended, and may be incomplete.",
		    ((const struct event *)files->pdata[0])->file.object,
		    files->len == 1 ? " was" : phrase(" and %u more were", files->len - 1));
	for (unsigned i = 0; i < MIN(files->len, FILES_CITED); i++) {
		const struct event *event = files->pdata[i];

		verdict_cite(finding, event, say_size(event->file.size), "fd %d was open on %s",
			     event->file.fd, event->file.object);
	}
	verdict_advise(finding, "check it before trusting it; a damaged profile is the result of "
				"this death, not its cause.");
}

void recording_damaged(const struct inspection *inspection, const struct event *event)
{
	const struct damage_event *damage = &event->damage;
	const char *path = damage->path ?: "the input";
	struct verdict *finding = finding_open(inspection, "recording-damaged", 0,
					       phrase("%d %s", damage->cut_short, path), true);

	if (!finding)
		return;
	if (damage->cut_short)
		verdict_say(finding, "%s is cut short at byte %" PRIu64 ": %s.", path,
			    damage->offset, damage->reason ?: "it has no end mark");
	else
		verdict_say(finding, "%s is damaged at byte %" PRIu64 ", and %s were skipped: %s.",
			    path, damage->offset, say_size(damage->size),
			    damage->reason ?: "they can't be read");
	verdict_say(finding, "The %" PRIu64 " records before that were recovered%s.",
		    damage->recovered, damage->cut_short ? "" : ", and so was what follows");
	verdict_cite(finding, event, NULL, "%s", damage->cut_short ? "the file stops" : "damage");
	verdict_detail(finding, "path", text_json(damage->path));
	verdict_detail(finding, "offset", json_integer(damage->offset));
	verdict_detail(finding, "recovered", json_integer(damage->recovered));
	verdict_advise(finding, "%s",
		       damage->cut_short
			       ? "its writer is still running, was killed or ran out of "
				 "disk, or the copy is partial; what is there is sound."
			       : "copy it again from where it was written, and check that "
				 "disk.");
}

void sampling_gap(const struct inspection *inspection, const struct event *event)
{
	static const struct {
		const char *what;
		const char *advice;
	} gaps[] = {
		[LOST_SAMPLES] = { "Samples were lost",
				   "sample more slowly (-F), or give the recorder more CPU." },
		[LOST_THROTTLED] = { "The kernel throttled sampling",
				     "sample more slowly (-F), or raise "
				     "kernel.perf_event_max_sample_rate." },
		[LOST_SAMPLING] = { "The kernel removed our sampling events",
				    "attach as root after the exec, or sample with --all." },
	};
	const struct loss_event *loss = &event->loss;

	if (loss->kind >= G_N_ELEMENTS(gaps) || !gaps[loss->kind].what)
		return;

	struct inspection each = *inspection;

	each.repeats = MAX(loss->count, 1) - 1;

	struct verdict *finding =
		finding_open(&each, "sampling-gap", 0, gaps[loss->kind].what, true);

	if (!finding)
		return;
	verdict_say(finding, "%s%s, so the profile has a gap.", gaps[loss->kind].what,
		    loss->reason ? phrase(" (%s)", loss->reason) : "");
	verdict_cite_step(finding, &(struct step){ event });
	verdict_advise(finding, "%s", gaps[loss->kind].advice);
}
