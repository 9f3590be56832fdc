/* The Go callers of C code, which are on a stack that the sample's copy does not hold. */
#pragma once

#include "collector/sampler/plan.h"
#include "probes/perf/record.h"

struct goroutines;

/* Loads the BPF program. NULL where that is not permitted. */
struct goroutines *goroutines_open(const struct plan *plan);

/* Accepts NULL. */
void goroutines_close(struct goroutines *goroutines);

/* The descriptor of the program, to run before each sample. */
int goroutines_program(const struct goroutines *goroutines);

/* Lets the program walk the goroutines of programs that are laid out like this. */
void goroutines_learn(struct goroutines *goroutines, const struct go_layout *layout);

/* Whether a running process is a Go program that calls C; if so, fills `layout`. */
bool go_layout_of_process(struct spaces *spaces, pid_t pid, struct go_layout *layout);

/* The same for the file that our child `pid` is about to exec. */
bool go_layout_of_program(struct spaces *spaces, pid_t pid, const char *path,
			  struct go_layout *layout);

/* The last walk that a ring delivered. */
struct goroutine_walk {
	pid_t tid;
	uint64_t ip;
	GArray *addresses;
};

/*
 * Takes each sample record of one ring. Returns true for one that is a walk, and keeps it; gives
 * that to the true sample that follows.
 */
bool goroutine_walk_take(struct goroutine_walk *walk, struct perf_record *record);
