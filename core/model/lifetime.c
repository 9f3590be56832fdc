/* How a process's state begins, what a child inherits of it, and how it is freed. */
#include "core/model/internal.h"

/* Shared until the first change: a log names many processes and says little of each. */
static const struct step no_limits[RLIM_NLIMITS];
static const struct disposition no_dispositions[SIGNAL_MAX + 1];

struct step *limit_edit(struct process *process, int resource)
{
	if (process->limits == no_limits)
		process->limits = g_new0(struct step, RLIM_NLIMITS);
	return (struct step *)&process->limits[resource];
}

struct disposition *disposition_edit(struct process *process, int signo)
{
	if (process->dispositions == no_dispositions)
		process->dispositions = g_new0(struct disposition, SIGNAL_MAX + 1);
	return (struct disposition *)&process->dispositions[signo];
}

static void thread_free(void *data)
{
	struct thread *thread = data;

	step_clear(&thread->altstack);
	step_clear(&thread->state);
	fault_free(thread->fault);
	fault_free(thread->nested);
	g_free(thread);
}

const struct thread *process_thread(const struct process *process, pid_t tid)
{
	return g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid));
}

static int thread_compare(const void *left, const void *right)
{
	pid_t a = ((const struct thread *)left)->tid, b = ((const struct thread *)right)->tid;

	return (a > b) - (a < b);
}

GList *process_threads(const struct process *process)
{
	return g_list_sort(g_hash_table_get_values(process->threads), thread_compare);
}

struct thread *thread_ensure(struct process *process, pid_t tid)
{
	struct thread *thread = g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid));

	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->tid = tid;
		g_hash_table_insert(process->threads, GINT_TO_POINTER(tid), thread);
	}
	return thread;
}

struct process *process_new(pid_t pid, const struct identity *identity, const struct event *first)
{
	struct process *process = g_rc_box_new0(struct process);
	struct identity nameless = IDENTITY_UNKNOWN;

	nameless.pid = pid;
	process->pid = pid;
	process->identity = identity ? identity_ref(identity) : identity_new(&nameless);
	process->first_id = first->id;
	process->first_time = first->time;
	process->limits = no_limits;
	process->dispositions = no_dispositions;
	process->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
	process->sources = source_list_new();
	process->files = g_array_new(false, true, sizeof(struct step));
	g_array_set_clear_func(process->files, step_clear);
	if (first->type == EVENT_PROCESS) {
		process->launched = first->process.launched;
		process->ignored = first->process.ignored;
		process->caught = first->process.caught;
	}
	return process;
}

static void tables_free(struct process *process)
{
	if (process->limits != no_limits) {
		for (int resource = 0; resource < RLIM_NLIMITS; resource++)
			step_clear(limit_edit(process, resource));
		g_free((void *)process->limits);
	}
	if (process->dispositions != no_dispositions) {
		for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
			step_clear(&disposition_edit(process, signo)->action);
			step_clear(&disposition_edit(process, signo)->handler);
		}
		g_free((void *)process->dispositions);
	}
}

static void process_clear(void *box)
{
	struct process *process = box;
	struct step *steps[] = { &process->fork,        &process->exec,
				 &process->credentials, &process->parent_death,
				 &process->seccomp,     &process->earlier_seccomp,
				 &process->trace,       &process->oom,
				 &process->exit };

	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
		step_clear(steps[i]);
	tables_free(process);
	for (int signo = 1; signo <= SIGNAL_MAX; signo++)
		traffic_free(process->traffic[signo]);
	held_clear(&process->overflow);
	g_hash_table_unref(process->threads);
	g_array_unref(process->sources);
	g_array_unref(process->files);
	identity_unref(process->identity);
}

struct process *process_ref(struct process *process)
{
	return g_rc_box_acquire(process);
}

void process_unref(struct process *process)
{
	if (process)
		g_rc_box_release_full(process, process_clear);
}

/* Forks nest without limit, while a line of ancestors must not. */
static const struct identity *ancestry_trim(const struct identity *identity, int room)
{
	if (!identity || !room)
		return NULL;

	struct identity draft = *identity;

	draft.parent = ancestry_trim(identity->parent, room - 1);

	const struct identity *trimmed =
		draft.parent == identity->parent ? identity_ref(identity) : identity_new(&draft);

	identity_unref(draft.parent);
	return trimmed;
}

static const struct identity *child_identity(const struct process *parent, const struct event *fork)
{
	struct identity draft = parent ? *parent->identity : IDENTITY_UNKNOWN;

	draft.pid = fork->fork.child;
	draft.inner_pid = fork->fork.inner_pid;
	draft.start_time = fork->fork.start_time;
	draft.parent = parent ? ancestry_trim(parent->identity, ANCESTORS_MAX) : NULL;

	const struct identity *identity = identity_new(&draft);

	identity_unref(draft.parent);
	return identity;
}

static void dispositions_inherit(struct process *child, const struct process *parent, bool cleared)
{
	child->ignored = parent->ignored;
	child->caught = cleared ? 0 : parent->caught;
	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		const struct disposition *from = &parent->dispositions[signo];

		if (!from->action.event || (cleared && !(parent->ignored & SIGNAL_BIT(signo))))
			continue;
		step_share(&disposition_edit(child, signo)->action, &from->action);
		if (!event_precedes(from->handler.event, parent->exec.event))
			step_share(&disposition_edit(child, signo)->handler, &from->handler);
	}
}

struct process *process_fork(const struct process *parent, const struct event *fork)
{
	const struct identity *identity = child_identity(parent, fork);
	struct process *child = process_new(fork->fork.child, identity, fork);

	step_set(&child->fork, fork, parent ? parent->identity : identity);
	identity_unref(identity);
	if (!parent)
		return child;

	const struct thread *forker = process_thread(parent, fork->tid);

	if (forker && forker->altstack.event)
		step_share(&thread_ensure(child, child->pid)->altstack, &forker->altstack);
	dispositions_inherit(child, parent, fork->fork.handlers_cleared);
	sources_fork(child, parent);
	step_share(&child->credentials, &parent->credentials);
	step_share(&child->seccomp, &parent->seccomp);
	step_share(&child->earlier_seccomp, &parent->earlier_seccomp);
	for (int resource = 0; resource < RLIM_NLIMITS; resource++)
		if (parent->limits[resource].event)
			step_share(limit_edit(child, resource), &parent->limits[resource]);
	return child;
}
