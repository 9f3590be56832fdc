/* Follows forks, execs, renames, mappings and exits. */
#include "probes/perf/tasks.h"

#include "probes/proc/proc.h"

/* Samples follow a thread's exit record while it lets go of its memory, so a few ended ones stay.
 */
#define ENDED_KEPT 256

/* Exit records can be lost, or come after a thread has left the cgroup. */
#define SWEEP_THRESHOLD_MIN 4096

#define EPOCH_NEVER 0

struct tasks {
	struct spaces *spaces;
	bool live;
	GHashTable *threads;   /* by tid */
	GHashTable *processes; /* by pid */
	unsigned epoch;
	pid_t ended[ENDED_KEPT];
	size_t ended_count;
	size_t sweep_threshold;
};

static void thread_free(void *data)
{
	struct sampled_thread *thread = data;

	g_free(thread->sources);
	g_free(thread);
}

struct tasks *tasks_new(struct spaces *spaces, bool live)
{
	struct tasks *tasks = g_new0(struct tasks, 1);

	tasks->spaces = spaces;
	tasks->live = live;
	tasks->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
	tasks->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	tasks->epoch = EPOCH_NEVER + 1;
	tasks->sweep_threshold = SWEEP_THRESHOLD_MIN;
	return tasks;
}

void tasks_free(struct tasks *tasks)
{
	g_hash_table_unref(tasks->threads);
	g_hash_table_unref(tasks->processes);
	g_free(tasks);
}

static struct sampled_thread *thread_find(const struct tasks *tasks, pid_t tid)
{
	return g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(tid));
}

static void thread_remove(struct tasks *tasks, struct sampled_thread *thread)
{
	struct sampled_process *process = thread->process;

	g_hash_table_remove(tasks->threads, GINT_TO_POINTER(thread->tid));
	if (--process->threads)
		return;
	spaces_exit(tasks->spaces, process->pid);
	g_hash_table_remove(tasks->processes, GINT_TO_POINTER(process->pid));
}

static struct sampled_thread *thread_add(struct tasks *tasks, pid_t pid, pid_t tid)
{
	struct sampled_thread *thread = thread_find(tasks, tid);

	if (thread)
		thread_remove(tasks, thread);
	thread = g_new0(struct sampled_thread, 1);
	thread->tid = tid;
	thread->process = g_hash_table_lookup(tasks->processes, GINT_TO_POINTER(pid));
	if (!thread->process) {
		thread->process = g_new0(struct sampled_process, 1);
		thread->process->pid = pid;
		g_hash_table_insert(tasks->processes, GINT_TO_POINTER(pid), thread->process);
	}
	thread->process->threads++;
	g_hash_table_insert(tasks->threads, GINT_TO_POINTER(tid), thread);
	return thread;
}

static void thread_rename(struct sampled_thread *thread, const char *name)
{
	thread->name = (struct task_name){ 0 };
	memcpy(thread->name.text, name, strnlen(name, TASK_NAME_SIZE - 1));
	if (thread->tid == thread->process->pid)
		thread->process->name = thread->name;
}

static void thread_end(struct tasks *tasks, pid_t tid)
{
	struct sampled_thread *thread = thread_find(tasks, tid);

	if (!thread || thread->ended)
		return;

	pid_t *slot = &tasks->ended[tasks->ended_count++ % ENDED_KEPT];
	struct sampled_thread *oldest = thread_find(tasks, *slot);

	if (oldest && oldest->ended)
		thread_remove(tasks, oldest);
	thread->ended = true;
	*slot = tid;
}

static void threads_sweep(struct tasks *tasks)
{
	guint count;
	g_autofree void **tids = g_hash_table_get_keys_as_array(tasks->threads, &count);
	struct proc_status status;

	for (guint at = 0; at < count; at++)
		if (!proc_status_read(GPOINTER_TO_INT(tids[at]), &status))
			thread_end(tasks, GPOINTER_TO_INT(tids[at]));
	tasks->sweep_threshold = MAX(2 * g_hash_table_size(tasks->threads), SWEEP_THRESHOLD_MIN);
}

static struct sampled_thread *thread_discover(struct tasks *tasks, pid_t pid, pid_t tid)
{
	struct sampled_thread *thread = thread_add(tasks, pid, tid);
	g_autofree char *name = tasks->live && tid > 0 ? proc_read(tid, "comm", NULL) : NULL;

	thread_rename(thread, name ? g_strchomp(name) : thread->process->name.text);
	return thread;
}

static struct sampled_thread *thread_get(struct tasks *tasks, pid_t pid, pid_t tid)
{
	struct sampled_thread *thread = thread_find(tasks, tid);

	if (thread && thread->process->pid == pid)
		return thread;
	if (pid != tid && !g_hash_table_contains(tasks->processes, GINT_TO_POINTER(pid)))
		thread_discover(tasks, pid, pid);
	return thread_discover(tasks, pid, tid);
}

struct sampled_thread *tasks_thread(struct tasks *tasks, pid_t pid, pid_t tid)
{
	struct sampled_thread *thread = thread_get(tasks, pid, tid);

	if (tasks->live && thread->process->epoch != tasks->epoch) {
		thread->process->epoch = tasks->epoch;
		if (tid > 0)
			spaces_load(tasks->spaces, pid);
	}
	return thread;
}

static void fork_apply(struct tasks *tasks, const struct perf_record *record)
{
	if (tasks->live && g_hash_table_size(tasks->threads) > tasks->sweep_threshold)
		threads_sweep(tasks);

	struct task_name name = tasks_thread(tasks, record->parent.pid, record->parent.tid)->name;
	struct sampled_thread *child = thread_add(tasks, record->pid, record->tid);

	thread_rename(child, name.text);
	child->process->epoch = tasks->epoch;
	if (record->pid != record->parent.pid) {
		child->process->phase = EXEC_DONE;
		child->process->examined = false;
		spaces_fork(tasks->spaces, record->parent.pid, record->pid);
	}
}

static void comm_apply(struct tasks *tasks, const struct perf_record *record)
{
	struct sampled_thread *thread = thread_get(tasks, record->pid, record->tid);
	struct sampled_process *process = thread->process;

	thread_rename(thread, record->comm.name);
	if (!record->comm.exec)
		return;
	/* A thread that execs takes the place of the leader, whose exit has been recorded. */
	thread->ended = false;
	g_clear_pointer(&thread->sources, g_free);
	process->phase = EXEC_EMPTY;
	process->examined = false;
	process->epoch = tasks->epoch;
	spaces_exec(tasks->spaces, record->pid);
}

static void mapping_apply(struct tasks *tasks, const struct perf_record *record)
{
	struct sampled_process *process = tasks_thread(tasks, record->pid, record->tid)->process;

	if (process->phase == EXEC_EMPTY)
		process->phase = EXEC_LOADING;
	spaces_map(tasks->spaces, record->pid, &record->map.mapping);
}

void tasks_apply(struct tasks *tasks, const struct perf_record *record)
{
	if (record->type == PERF_RECORD_FORK) {
		fork_apply(tasks, record);
	} else if (record->type == PERF_RECORD_COMM) {
		comm_apply(tasks, record);
	} else if (record->type == PERF_RECORD_EXIT) {
		thread_end(tasks, record->tid);
	} else if (record->type == PERF_RECORD_MMAP && record->map.executable && !record->kernel) {
		mapping_apply(tasks, record);
	}
}

void tasks_unwind(struct tasks *tasks, const struct sampled_thread *thread,
		  const struct unwind_input *input, struct raw_stack *raw)
{
	struct sampled_process *process = thread->process;

	spaces_unwind(tasks->spaces, process->pid, input, raw);
	if (process->phase != EXEC_DONE && raw->end == STACK_BAD_FRAME && input->kernel_length) {
		/* The user's registers are still those of the program that is gone. */
		raw->depth = MIN(raw->depth, input->kernel_length);
		raw->end = STACK_NOT_CAPTURED;
	} else if (process->phase == EXEC_LOADING && raw->end == STACK_COMPLETE) {
		process->phase = EXEC_DONE;
	}
	/* A kernel thread has no user's frames to miss. */
	if (raw->end == STACK_NOT_CAPTURED && raw->depth > 1 && raw->depth < PERF_MAX_STACK_DEPTH &&
	    !spaces_has(tasks->spaces, process->pid))
		raw->end = STACK_COMPLETE;
}

void tasks_doubt(struct tasks *tasks)
{
	tasks->epoch++;
}

GArray *tasks_living(const struct tasks *tasks)
{
	GArray *pids = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
	struct sampled_thread *thread;
	GHashTableIter each;

	g_hash_table_iter_init(&each, tasks->threads);
	while (g_hash_table_iter_next(&each, NULL, (void **)&thread))
		if (!thread->ended && g_hash_table_add(listed, thread->process))
			g_array_append_val(pids, thread->process->pid);
	return pids;
}

/* A process that is truly ending has no memory left by the time that an old kernel records it. */
static bool runs_with_privilege(pid_t pid)
{
	g_autofree char *sizes = proc_read(pid, "statm", NULL);
	struct proc_status status;

	return sizes && sizes[0] != '0' && proc_status_read(pid, &status) &&
	       !status.credentials.dumpable;
}

bool tasks_survive_exit(struct tasks *tasks, const struct perf_record *record, bool old_kernel)
{
	struct sampled_thread *thread = thread_find(tasks, record->tid);

	if (!thread || record->pid != record->tid ||
	    !(thread->process->phase == EXEC_EMPTY ||
	      (old_kernel && runs_with_privilege(record->pid))))
		return false;
	thread->process->phase = EXEC_DONE;
	/* Now, in case it soon ends; and again at its next record, for what it maps meanwhile. */
	spaces_load(tasks->spaces, record->pid);
	thread->process->epoch = EPOCH_NEVER;
	return true;
}
