/* A small in-process profiler, of the kind that a program links against. */
#pragma once

/* Starts sampling, and opens `path` for the profile that it writes at exit. */
void prof_init(const char *path);
