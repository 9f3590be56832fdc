/* The names that a just-in-time compiler writes to /tmp/perf-PID.map. */
#pragma once

#include "core/base.h"

struct perf_map;

/* Reads nothing yet. With `live`, the process is running, perhaps in a container. */
struct perf_map *perf_map_new(pid_t pid, bool live);

/* Accepts NULL. */
void perf_map_free(struct perf_map *map);

/* Where the file will be after the process has ended; NULL if that is inside a container. */
const char *perf_map_path(const struct perf_map *map);

/* The process whose map has this path, or 0. */
pid_t perf_map_pid(const char *path);

/* Takes whole lines, and returns how many bytes they were. A later line replaces earlier ones. */
size_t perf_map_parse(struct perf_map *map, const char *text, size_t size);

/* Interned, or NULL. Reads what has been added to the file. */
const char *perf_map_find(struct perf_map *map, uint64_t address);

/* The process is gone: reads the rest of a file that is open, and closes it. */
void perf_map_finish(struct perf_map *map);

/* Frees the names, which a later look-up reads again. */
void perf_map_unload(struct perf_map *map);
