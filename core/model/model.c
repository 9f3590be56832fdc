/* The table of living processes, and the events that concern more than one of them. */
#include "core/model/model.h"

#include "core/model/internal.h"

struct model {
	GHashTable *processes;
	const struct identity *restated_actor;
};

struct model *model_new(void)
{
	struct model *model = g_new0(struct model, 1);

	model->processes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)process_unref);
	return model;
}

void model_free(struct model *model)
{
	if (!model)
		return;
	g_hash_table_unref(model->processes);
	identity_unref(model->restated_actor);
	g_free(model);
}

struct process *model_process(const struct model *model, pid_t pid)
{
	return g_hash_table_lookup(model->processes, GINT_TO_POINTER(pid));
}

static void model_insert(struct model *model, struct process *process)
{
	g_hash_table_insert(model->processes, GINT_TO_POINTER(process->pid), process);
}

void model_forget(struct model *model, pid_t pid)
{
	g_hash_table_remove(model->processes, GINT_TO_POINTER(pid));
}

static bool is_another_process(const struct identity *known, const struct identity *found)
{
	return found && known->start_time && found->start_time &&
	       known->start_time != found->start_time;
}

static void model_begin(struct model *model, const struct event *event)
{
	pid_t pid = event->holder ?: event->pid;
	struct process *process = model_process(model, pid);

	if (!process || event->holder ||
	    is_another_process(process->identity, event->process.identity)) {
		process = process_new(pid, event->process.identity, event);
		model_insert(model, process);
	} else {
		process_apply(process, event, process->identity);
	}
}

static void model_apply_copy(struct model *model, const struct event *event)
{
	if (event->type == EVENT_PROCESS) {
		identity_unref(model->restated_actor);
		model->restated_actor = identity_ref(event->process.identity);
		if (event->via != VIA_EXEC)
			model_begin(model, event);
		return;
	}

	struct process *process = model_process(model, event->holder);

	if (process)
		process_apply(process, event, model->restated_actor ?: process->identity);
}

/* An open file signals its owner, who need not be the one that armed it. */
static void model_apply_descriptor(struct model *model, struct process *process,
				   const struct event *event)
{
	const struct source *source = sources_add_descriptor(process, event, process->identity);

	if (!source)
		return;

	struct process *owner = model_process(model, source->latest.event->descriptor.owner);

	if (owner && owner != process)
		sources_adopt(owner, source);
}

void model_apply(struct model *model, const struct event *event)
{
	if (event->type == EVENT_SAMPLE)
		return;
	if (event->holder) {
		model_apply_copy(model, event);
		return;
	}
	if (event->type == EVENT_PROCESS) {
		model_begin(model, event);
		return;
	}

	struct process *process = model_process(model, event->pid);

	if (event->type == EVENT_FORK) {
		if (!event->fork.thread && event->fork.child != event->pid)
			model_insert(model, process_fork(process, event));
	} else if (process && event->type == EVENT_DESCRIPTOR) {
		model_apply_descriptor(model, process, event);
	} else if (process) {
		process_apply(process, event, process->identity);
		if (event->type == EVENT_EXIT)
			model_forget(model, event->pid);
	}
}

static int process_compare(const void *left, const void *right)
{
	const struct process *a = left, *b = right;

	if (a->first_id != b->first_id)
		return a->first_id < b->first_id ? -1 : 1;
	return (a->pid > b->pid) - (a->pid < b->pid);
}

GList *model_processes(const struct model *model)
{
	return g_list_sort(g_hash_table_get_values(model->processes), process_compare);
}

void model_restate(const struct model *model, struct event_sink sink)
{
	g_autoptr(GList) processes = model_processes(model);

	for (GList *at = processes; at; at = at->next)
		process_restate(at->data, sink);
}

const struct identity *model_identity(const struct model *model, pid_t pid)
{
	const struct process *process = model_process(model, pid);

	return process ? process->identity : NULL;
}

size_t model_living(const struct model *model)
{
	return g_hash_table_size(model->processes);
}
