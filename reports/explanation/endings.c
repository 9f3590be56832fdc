/* Judging the ends of processes, and deciding what to keep of each. */
#include "reports/explanation/inquiry.h"

#define READERS_MAX 256
#define TEXT_ENDINGS_MAX 1000

/* How long a wrapper such as `perf record` may take to finish after its child. */
#define WRAPPER_TIME (10 * NS_PER_S)

void endings_note_reader(struct explanation *explanation, const struct event *file,
			 const struct identity *reader)
{
	if (file->file.writable || !file->file.object)
		return;

	struct step *step = explanation->readers.length == READERS_MAX
				    ? g_queue_pop_tail(&explanation->readers)
				    : g_new0(struct step, 1);

	step_set(step, file, reader);
	g_queue_push_head(&explanation->readers, step);
}

static const struct step *reader_find(const struct explanation *explanation,
				      const struct death *death)
{
	if (death_via(death) != VIA_PIPE)
		return NULL;
	for (const GList *at = explanation->readers.head; at; at = at->next) {
		const struct step *step = at->data;

		if (!g_strcmp0(step->event->file.object, death->first.signal->signal.object) &&
		    step->event->pid != death->process->pid)
			return step;
	}
	return NULL;
}

static const struct verdict *sender_death(const struct explanation *explanation,
					  const struct ending *ending, const struct death *death)
{
	const struct identity *sender =
		death->first.signal ? death->first.signal->signal.sender : NULL;
	const struct ending *found =
		sender ? g_hash_table_lookup(explanation->last_ended, GINT_TO_POINTER(sender->pid))
		       : NULL;

	if (!found || found == ending || found->first_time > death->time ||
	    found->verdict->time + NS_PER_S < death->first.signal->time)
		return NULL;
	return found->verdict;
}

static const struct verdict *child_death(const struct explanation *explanation,
					 const struct ending *ending, const struct death *death)
{
	const struct ending *found = g_hash_table_lookup(explanation->last_child_killed,
							 GINT_TO_POINTER(death->process->pid));

	if (!found || found->signo != death->signo || found->verdict->time < ending->first_time ||
	    found->verdict->time > death->time || found->verdict->time + WRAPPER_TIME < death->time)
		return NULL;
	return found->verdict;
}

static bool ending_decide(const struct explanation *explanation, struct ending *ending)
{
	struct death death;

	if (!death_reconstruct(&death, ending->process, &explanation->coverage, ending->last_alive))
		return false;

	const struct step *reader = ending->reader.event ? NULL : reader_find(explanation, &death);

	if (reader)
		step_share(&ending->reader, reader);
	death.surroundings.reader = ending->reader.event ? &ending->reader : NULL;
	death.surroundings.sender = sender_death(explanation, ending, &death);
	death.surroundings.child = child_death(explanation, ending, &death);
	verdict_free(ending->verdict);
	ending->verdict = death_judge(&death);
	ending->signo = death.signo;
	ending->code = death.code;
	/* A failure status is routine inside a script or a build, but not for the target. */
	ending->verdict->serious |= ending->principal && death.code > 0;
	return true;
}

struct ending *ending_judge(struct explanation *explanation, struct process *process,
			    uint64_t last_alive)
{
	struct ending *ending = g_new0(struct ending, 1);

	ending->process = process_ref(process);
	ending->last_alive = last_alive;
	ending->first_time = process->first_time;
	ending->principal = process->launched || process->pid == explanation->principal ||
			    explanation->options.pid || explanation->options.name;
	if (process->pid == explanation->principal)
		explanation->principal = -1;
	if (ending_decide(explanation, ending))
		return ending;
	ending_free(ending);
	return NULL;
}

void ending_free(struct ending *ending)
{
	verdict_free(ending->verdict);
	process_unref(ending->process);
	moments_free(ending->moments);
	step_clear(&ending->reader);
	g_free(ending);
}

static void routine_count(struct routine *routine, const struct ending *ending)
{
	if (ending->verdict->signo == SIGTERM && routine->asked < REQUESTS_SHOWN)
		routine->requests[routine->asked] = g_strdup(ending->verdict->headline);
	if (ending->signo == SIGPIPE)
		routine->broken_pipes++;
	else if (ending->verdict->signo)
		routine->asked++;
	else if (ending->code < 0)
		routine->unknown++;
	else if (ending->code)
		routine->failed++;
	else
		routine->succeeded++;
}

void ending_file(struct explanation *explanation, struct ending *ending)
{
	const struct explanation_options *options = &explanation->options;
	const struct identity *parent = ending->process->identity->parent;
	void *pid = GINT_TO_POINTER(ending->process->pid);

	if (options->on_death) {
		if (ending->verdict->serious) {
			g_autoptr(json_t) death = ending_json(explanation, ending);

			options->on_death(options->context, death);
		}
		ending_free(ending);
		return;
	}
	bool routine = !ending->verdict->serious && !ending->principal;

	if (options->text_only && !routine && !ending->principal &&
	    explanation->endings->len >= TEXT_ENDINGS_MAX) {
		explanation->routine.unlisted++;
		g_hash_table_remove(explanation->last_ended, pid);
		ending_free(ending);
		return;
	}
	if (routine)
		routine_count(&explanation->routine, ending);
	else if (ending->signo && parent)
		g_hash_table_insert(explanation->last_child_killed, GINT_TO_POINTER(parent->pid),
				    ending);
	/* The end of a namespace's init explains the deaths that follow it. */
	if (!routine || ending->process->identity->inner_pid == 1) {
		g_hash_table_insert(explanation->last_ended, pid, ending);
	} else {
		g_hash_table_remove(explanation->last_ended, pid);
		if (options->text_only) {
			ending_free(ending);
			return;
		}
		process_unref(g_steal_pointer(&ending->process));
		moments_free(g_steal_pointer(&ending->moments));
	}
	g_ptr_array_add(explanation->endings, ending);
}

static int ending_compare(const void *left, const void *right)
{
	uint64_t a = (*(struct ending *const *)left)->verdict->time;
	uint64_t b = (*(struct ending *const *)right)->verdict->time;

	return (a > b) - (a < b);
}

void endings_reconsider(struct explanation *explanation)
{
	for (unsigned i = 0; i < explanation->endings->len; i++) {
		struct ending *ending = explanation->endings->pdata[i];

		if (explanation->coverage.live && ending->process && ending->process->exit.event)
			ending_decide(explanation, ending);
		phrases_release();
	}
	g_ptr_array_sort(explanation->endings, ending_compare);
}

GList *threads_with_stacks(const struct process *process)
{
	g_autoptr(GList) all = process_threads(process);
	GList *threads = NULL;

	for (GList *at = g_list_last(all); at; at = at->prev) {
		const struct event *state = ((const struct thread *)at->data)->state.event;

		if (state && state->stack)
			threads = g_list_prepend(threads, at->data);
	}
	return threads;
}
