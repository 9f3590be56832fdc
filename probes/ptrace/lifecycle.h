/* Forks, execs and exits. */
#pragma once

#include "probes/ptrace/tracer.h"

/* Starts to follow a process that is running already. */
struct process *process_adopt(struct tracer *tracer, const struct proc_status *status);

/* Adds the new thread or process `tid`. `parent` is the thread that made it, if known. */
void child_add(struct tracer *tracer, struct thread *parent, pid_t tid);

/* `tid` is the process's id, which the thread that called exec has by now. Returns that thread. */
struct thread *exec_stop(struct tracer *tracer, pid_t tid);

/* The thread has begun to exit, with `wait_status`. */
void exit_stop(struct thread *thread, int wait_status);

/* The thread is gone, whether or not it made that stop; or is no longer ours. */
void thread_reap(struct thread *thread, int wait_status);
