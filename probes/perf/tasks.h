/* The threads and processes that perf records speak of: their names and their address spaces. */
#pragma once

#include "probes/perf/record.h"

#define TASK_NAME_SIZE 16

struct task_name {
	char text[TASK_NAME_SIZE];
};

enum exec_phase {
	EXEC_DONE,
	EXEC_EMPTY,   /* the old program is gone, and nothing of the new one is mapped */
	EXEC_LOADING, /* until a sample's registers are seen to be the new program's */
};

struct sampled_process {
	pid_t pid;
	struct task_name name;
	unsigned threads;
	unsigned epoch; /* in which its mappings were known to be whole */
	enum exec_phase phase;
	bool examined; /* the user's mark, which each exec clears */
};

struct sampled_thread {
	pid_t tid;
	struct task_name name;
	struct sampled_process *process;
	bool ended;
	uint64_t *sources; /* the user's to allocate; freed with the thread */
};

struct tasks;

/* When `live`, what the records have not told is read from /proc. */
struct tasks *tasks_new(struct spaces *spaces, bool live);
void tasks_free(struct tasks *tasks);

/* Takes records in the order of time, and ignores those that are not about tasks or mappings. */
void tasks_apply(struct tasks *tasks, const struct perf_record *record);

/* Never NULL. Valid until the next call of either function. */
struct sampled_thread *tasks_thread(struct tasks *tasks, pid_t pid, pid_t tid);

/* Unwinds a sample of that thread. */
void tasks_unwind(struct tasks *tasks, const struct sampled_thread *thread,
		  const struct unwind_input *input, struct raw_stack *raw);

/* Records were missed: each live process's mappings are read again when they are next needed. */
void tasks_doubt(struct tasks *tasks);

/* An array of the pids of the processes that have not ended. */
GArray *tasks_living(const struct tasks *tasks);

/*
 * Whether an exit record came in the middle of an exec, where it means that the kernel removed the
 * event from a program that gained privilege. The process is then kept as living. An `old_kernel`
 * may not mark execs, or may remove events only once the program is mapped, so /proc is asked too.
 */
bool tasks_survive_exit(struct tasks *tasks, const struct perf_record *record, bool old_kernel);
