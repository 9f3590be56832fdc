/* A stream of events as lines of text or of JSON. */
#pragma once

#include "reports/event_text.h"

struct event_log;

struct event_log *event_log_new(void);
void event_log_free(struct event_log *log);

/* Keeps up with the start time and the processes' names. Call it after rendering each event. */
void event_log_follow(struct event_log *log, const struct event *event);

/* Nanoseconds since the recording began. */
int64_t event_log_elapsed(const struct event_log *log, const struct event *event);

/* A process's printable name, or "". Borrowed until the next event. */
const char *event_log_name(const struct event_log *log, pid_t pid);

/* Time, process, what happened and who called. The caller frees it. */
char *event_log_line(const struct event_log *log, const struct event *event, const char *name);

/* Appends the event as one JSON object and a newline. */
void event_log_json(struct event_log *log, const struct event *event, GString *line);
