/* What the reproducers share. They use only the C library, as the programs they stand for might. */
#pragma once

#include "reproducers/support/contract.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define NOBODY 65534

/* The signal that some profilers sample with. */
#define SIGNAL_38 38

/* Reports to the runner. */

/* Whether the program's argument, the part of the reproducer's name after the dot, is `name`. */
bool variant(const char *name);

/* The caller is who the verdict is about. Where the watcher attaches, it does so here. */
void be_victim(void);

/* The caller is who the verdict should blame. */
void be_culprit(void);

/* These end the process. */
[[noreturn]] void observed(const char *format, ...) __attribute__((format(printf, 1, 2)));
[[noreturn]] void skipped(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Gives the call's result, unless that is -1: then the reproducer is broken. */
#define must(call) result_check((long)(call), #call)
long result_check(long result, const char *call);

/* Processes and threads. */

/* Forks, and returns once `body` has called `ready` or ended. */
pid_t process_start(void (*body)(void));
void ready(void);

/* Returns the wait status. */
int process_wait(pid_t pid);
int process_run(void (*body)(void));

/* Waits until a child is asleep, and returns false if it exits instead. */
bool process_settle(pid_t pid);

/* Kills a child and reaps it. */
void process_end(pid_t pid);

/* "survived", "killed by SIGIO", "exit 3". Valid until the next call. */
const char *fate(int status);

/* A victim that only waits. */
[[noreturn]] void idle_victim(void);

/* Returns the thread's id once it runs. */
pid_t thread_start(void (*body)(void));

/* Runs `body` on a new thread, to its end. */
void thread_run(void (*body)(void));

/* Executes helpers/successor.c, which first writes a byte to `fd` unless that is -1. */
[[noreturn]] void exec_successor(const char *action, int fd);

/* Executes `program`, sigwatch or collect, in a child. Returns once it prints its first line. */
pid_t recorder_start(const char *program, pid_t target, const char *option);

/* Makes the next child process 1 of a new pid namespace. */
void pid_namespace_enter(void);

void root_require(void);

/* Returns a file's path beside this program. Valid until the next call. */
const char *path_beside(const char *name);

/* Passing time. */

[[noreturn]] void wait_forever(void);
[[noreturn]] void spin_forever(void);

/* Uses this much CPU time, nearly all in user mode. */
void spin(unsigned milliseconds);

/* For the findings that are defined by how long something lasts. */
void dwell(unsigned milliseconds);

/* Signals and their sources. */

void handle(int signo, void (*handler)(int), int flags);
void block(int signo);
void unblock(int signo);
bool is_pending(int signo);

/* A handler that only counts. */
extern volatile sig_atomic_t signals_counted;
void count_signal(int signo);

/* These repeat at the same interval. */
void itimer_start(int which, unsigned microseconds);
timer_t posix_timer_start(clockid_t clock, int signo, unsigned microseconds);

/* Makes `fd` signal this process: with `signo`, or for 0 with plain SIGIO. */
void descriptor_arm(int fd, int signo);

void byte_send(int fd);
void byte_receive(int fd);

/* An alternate stack of `size` bytes, with an inaccessible page below. Returns as sigaltstack. */
int altstack_set(size_t size);

/* Skips unless this CPU's signal frame is larger than `size`. */
void signal_frame_require_over(size_t size);

/* Returns a function of support/libsampler.c, which `*library` then holds open. */
void (*sampler_load(const char *function, void **library))(int signo);

/* Cgroups, in support/cgroup.c. */

/* Makes a cgroup below our own: in the version 2 hierarchy, or for `memory` where that is. */
void cgroup_make(bool memory);
void cgroup_join(void);

/* False if the cgroup has no such file. */
bool cgroup_write(const char *file, const char *text);
