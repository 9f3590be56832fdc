/* Whether we may trace, and the real reason when we may not. */
#pragma once

#include "core/event.h"

/* Tries it on a child of our own, with `filter` if that is not NULL. */
bool tracing_try(GBytes *filter, GError **error);

/* Sets `error` to why seizing `pid` failed with the errno value `code`, and returns false. */
bool refusal_explain(pid_t pid, int code, GError **error);

/* Whether programs that we trace gain nothing from set-user-id bits and file capabilities. */
bool tracing_strips_privilege(bool filtered);

/* Fails if `program` is set-user-id or the like, and would gain nothing when traced. */
bool privilege_check(const char *program, bool filtered, GError **error);

/* Whether that is what happened in the exec that `pid` has just made. */
bool privilege_was_withheld(pid_t pid, const struct credentials_event *credentials);
