/* Events, identities and stacks as people and programs read them. */
#pragma once

#include "core/event.h"
#include "core/text.h"

/* Every `char *` is printable text on one line, and the caller's to free. */

/* What happened, without its time, pid or stack: "SIGTERM from kill (pid 7) by kill, queued". */
char *event_describe(const struct event *event, bool with_arguments);

/* "on_overflow (libprof.so)". */
char *frame_describe(const struct frame *frame);

/* "arm (libprof.so) ← init ← main": at most `limit` frames, from the first outside the C library.
 */
char *stack_describe(const struct stack *stack, unsigned limit);

/* The index of that first frame: the code that asked, not the wrapper that made the call. */
uint32_t stack_caller_index(const struct stack *stack);

/* "kill (pid 7)". */
char *identity_describe(const struct identity *identity);

/* These return new references, and JSON null for NULL. */

/* { pid, comm, exe, cmdline, uid, login_uid, cgroup, inner_pid, ancestors }. */
json_t *identity_json(const struct identity *identity, bool with_arguments);

/* { function, module, offset }, and an array of those from the innermost frame. */
json_t *frame_json(const struct frame *frame);
json_t *stack_json(const struct stack *stack);
