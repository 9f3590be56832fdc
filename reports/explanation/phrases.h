/* The wording that rules share. Phrases are raw text, and last until phrases_release. */
#pragma once

#include "core/model/process.h"

#include <inttypes.h>

/* The kernel cuts the names of processes to this. */
#define COMM_LENGTH 15

const char *phrase(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Turns an allocated string into a phrase. */
const char *phrase_take(char *text);

void phrases_release(void);

/* "orders". */
const char *say_name(const struct identity *identity);

/* "orders (pid 812)". */
const char *say_who(const struct identity *identity);

/* "3 ms"; the time between two events is never negative. */
const char *say_duration(uint64_t ns);
const char *say_gap(const struct event *first, const struct event *second);

/* "16.0 MiB". */
const char *say_size(uint64_t bytes);

/* "once", "3 times". */
const char *say_times(uint64_t count);

/* "on_overflow (libprof.so)", from an EVENT_SIGACTION. */
const char *say_handler(const struct event *sigaction);

/* "arm (libprof.so) ← init ← main", or NULL without a stack. */
const char *say_stack(const struct stack *stack);

/* "fd 5 [perf_event]", "the ITIMER_PROF timer", from the event that set it. */
const char *say_source(const struct event *event);

/* The same from a signal that it sent; for other signals, the sender or the kernel. */
const char *say_origin(const struct event *signal);

/* "kill (pid 7) sent SIGTERM by kill". */
const char *say_signal(const struct event *signal);

/* A resource limit in its unit: "1 s", "unlimited". */
const char *say_limit(int resource, uint64_t value);

/* With its remedy. */
const char *say_blind_spot(const struct event *event);

/* The phrase with its first letter in upper case. */
const char *say_capital(const char *text);
