/* Feeds each event to the model and the rules, and closes each process's case. */
#include "reports/explanation/inquiry.h"

/* What is noted about a living process, beyond the model. */
struct dossier {
	struct counts *counts;
	struct moments *moments;
	uint64_t last_alive;
	bool imported; /* known from a log, which need not record its end */
};

static void dossier_free(void *data)
{
	struct dossier *dossier = data;

	if (dossier->counts)
		counts_clear(dossier->counts);
	g_free(dossier->counts);
	moments_free(dossier->moments);
	g_free(dossier);
}

static struct dossier *dossier_get(struct explanation *explanation, pid_t pid)
{
	struct dossier *dossier = g_hash_table_lookup(explanation->dossiers, GINT_TO_POINTER(pid));

	if (!dossier) {
		dossier = g_new0(struct dossier, 1);
		g_hash_table_insert(explanation->dossiers, GINT_TO_POINTER(pid), dossier);
	}
	return dossier;
}

struct explanation *explanation_new(const struct explanation_options *options)
{
	struct explanation *explanation = g_new0(struct explanation, 1);

	if (options)
		explanation->options = *options;
	explanation->model = model_new();
	coverage_init(&explanation->coverage);
	findings_init(&explanation->findings);
	explanation->dossiers = g_hash_table_new_full(NULL, NULL, NULL, dossier_free);
	explanation->endings = g_ptr_array_new_with_free_func((GDestroyNotify)ending_free);
	explanation->last_ended = g_hash_table_new(NULL, NULL);
	explanation->last_child_killed = g_hash_table_new(NULL, NULL);
	return explanation;
}

void explanation_free(struct explanation *explanation)
{
	if (!explanation)
		return;
	model_free(explanation->model);
	coverage_clear(&explanation->coverage);
	findings_clear(&explanation->findings);
	g_hash_table_unref(explanation->dossiers);
	g_ptr_array_unref(explanation->endings);
	g_hash_table_unref(explanation->last_ended);
	g_hash_table_unref(explanation->last_child_killed);
	for (struct step *step; (step = g_queue_pop_head(&explanation->readers)); g_free(step))
		step_clear(step);
	for (int i = 0; i < REQUESTS_SHOWN; i++)
		g_free(explanation->routine.requests[i]);
	g_free(explanation);
}

static bool has_name(const struct identity *identity, const char *name)
{
	const char *slash = identity && identity->exe ? strrchr(identity->exe, '/') : NULL;

	return (identity && identity->comm && !strncmp(identity->comm, name, COMM_LENGTH)) ||
	       (slash && !strcmp(slash + 1, name));
}

static bool is_wanted(const struct explanation *explanation, const struct process *process)
{
	const struct explanation_options *options = &explanation->options;

	if (options->pid && options->pid != process->pid &&
	    options->pid != process->identity->inner_pid)
		return false;
	return !options->name || has_name(process->identity, options->name);
}

/* False where no finding is wanted. */
static bool inspection_begin(struct explanation *explanation, struct inspection *inspection,
			     const struct process *process, uint64_t time)
{
	*inspection = (struct inspection){ &explanation->findings, &explanation->coverage, process,
					   .time = time, .checkup = explanation->options.checkup };
	if (explanation->options.on_death || (process && !is_wanted(explanation, process)))
		return false;
	if (process) {
		struct dossier *dossier = dossier_get(explanation, process->pid);

		if (!dossier->counts)
			dossier->counts = g_new0(struct counts, 1);
		inspection->counts = dossier->counts;
	}
	return true;
}

/* At the end of a process, or of the evidence about it. */
static void case_close(struct explanation *explanation, struct process *process)
{
	struct dossier *dossier = dossier_get(explanation, process->pid);
	struct ending *ending = NULL;
	struct inspection inspection;

	if (is_wanted(explanation, process)) {
		if (process->exit.event || dossier->imported)
			ending = ending_judge(explanation, process, dossier->last_alive);
		explanation->survivors += !ending;
	}
	if (inspection_begin(explanation, &inspection, process,
			     ending ? ending->verdict->time : explanation->coverage.now)) {
		inspection.death = ending ? ending->verdict : NULL;
		findings_review(&inspection);
	}
	if (ending) {
		ending->moments = g_steal_pointer(&dossier->moments);
		ending_file(explanation, ending);
	}
	g_hash_table_remove(explanation->dossiers, GINT_TO_POINTER(process->pid));
}

static void add_sample(struct explanation *explanation, const struct event *sample)
{
	struct ending *ending =
		g_hash_table_lookup(explanation->last_ended, GINT_TO_POINTER(sample->pid));
	struct moments **moments = NULL;

	/* Samples trail events, so they may be of a process that has ended since. */
	if (ending && sample->time >= ending->first_time && sample->time <= ending->verdict->time)
		moments = &ending->moments;
	else if (model_process(explanation->model, sample->pid))
		moments = &dossier_get(explanation, sample->pid)->moments;
	if (!moments || !sample->stack)
		return;
	if (!*moments)
		*moments = g_new0(struct moments, 1);
	moments_add(*moments, sample);
}

static bool is_imported(const struct event *event)
{
	return event->from == FROM_AUDIT || event->from == FROM_KERNEL_LOG ||
	       event->from == FROM_CORE;
}

static void add_birth(struct explanation *explanation, const struct event *event)
{
	pid_t pid = event->type == EVENT_FORK ? event->fork.child : event->pid;
	struct process *old = model_process(explanation->model, pid);

	if (old && (event->type == EVENT_FORK || is_imported(event))) {
		case_close(explanation, old);
		model_forget(explanation->model, pid);
	}
	if (event->type == EVENT_FORK)
		return;
	if (is_imported(event))
		dossier_get(explanation, pid)->imported = true;
	else if (!explanation->principal)
		explanation->principal = pid;
}

/* A log shows that a process survived a signal only by what it does, or is sent, afterwards. */
static void note_life(struct explanation *explanation, const struct event *event)
{
	const struct signal_event *signal = &event->signal;
	pid_t alive[] = { signal->result == RESULT_NO_RECEIVER ? 0 : event->pid,
			  signal->sender ? signal->sender->pid : 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(alive); i++) {
		struct dossier *dossier =
			g_hash_table_lookup(explanation->dossiers, GINT_TO_POINTER(alive[i]));

		if (dossier)
			dossier->last_alive = MAX(dossier->last_alive, event->time);
	}
}

/* A send is reported when its call returns, which can be after the death that it caused. */
static void add_late_signal(struct explanation *explanation, const struct event *event)
{
	struct ending *ending =
		g_hash_table_lookup(explanation->last_ended, GINT_TO_POINTER(event->pid));

	if (ending && event->time <= ending->verdict->time && event->time >= ending->first_time)
		process_apply(ending->process, event, NULL);
}

/* Of events about no watched process, those that a watched one caused or that concern all. */
static bool concerns_us(const struct explanation *explanation, const struct event *event)
{
	if (event->type != EVENT_SIGNAL)
		return true;

	const struct identity *sender = event->signal.sender;
	const struct process *process =
		sender ? model_process(explanation->model, sender->pid) : NULL;

	return process ? is_wanted(explanation, process)
		       : !explanation->coverage.live && !explanation->options.name &&
				 (!explanation->options.pid ||
				  explanation->options.pid == event->pid);
}

static void add_event(struct explanation *explanation, const struct event *event)
{
	if (event->type == EVENT_PROCESS ||
	    (event->type == EVENT_FORK && !event->fork.thread && event->fork.child != event->pid))
		add_birth(explanation, event);

	struct process *process = model_process(explanation->model, event->pid);
	struct inspection inspection;
	bool inspect = event->type != EVENT_PROCESS &&
		       inspection_begin(explanation, &inspection, process, event->time) &&
		       (process || concerns_us(explanation, event));

	if (event->type == EVENT_SIGNAL && event->from == FROM_AUDIT)
		note_life(explanation, event);
	if (event->type == EVENT_SIGNAL && !process)
		add_late_signal(explanation, event);
	if (event->type == EVENT_FILE && process)
		endings_note_reader(explanation, event, process->identity);
	if (event->type == EVENT_EXIT && process) {
		process_apply(process, event, process->identity);
		case_close(explanation, process);
		model_forget(explanation->model, event->pid);
		return;
	}
	if (inspect)
		findings_before(&inspection, event);
	model_apply(explanation->model, event);
	if (inspect)
		findings_after(&inspection, event);
}

void explanation_add(void *context, const struct event *event)
{
	struct explanation *explanation = context;

	if (event->type == EVENT_SAMPLE) {
		add_sample(explanation, event);
		return;
	}
	coverage_add(&explanation->coverage, event);
	if (event->holder)
		model_apply(explanation->model, event);
	else
		add_event(explanation, event);
	phrases_release();
}

void explanation_finish(struct explanation *explanation)
{
	g_autoptr(GList) living = model_processes(explanation->model);

	for (GList *at = living; at; at = at->next) {
		case_close(explanation, at->data);
		phrases_release();
	}
	endings_reconsider(explanation);
}

bool explanation_is_notable(const struct explanation *explanation)
{
	for (unsigned i = 0; i < explanation->endings->len; i++)
		if (((struct ending *)explanation->endings->pdata[i])->verdict->serious)
			return true;
	return explanation->findings.kept[true];
}

static void chain_emit(const struct verdict *verdict, struct event_sink sink)
{
	for (unsigned i = 0; i < verdict->chain->len; i++)
		event_emit(sink, g_array_index(verdict->chain, struct link, i).event);
}

void explanation_cited(const struct explanation *explanation, struct event_sink sink)
{
	for (unsigned i = 0; i < explanation->endings->len; i++)
		chain_emit(((struct ending *)explanation->endings->pdata[i])->verdict, sink);
	for (unsigned i = 0; i < explanation->findings.list->len; i++)
		chain_emit(explanation->findings.list->pdata[i], sink);
}
