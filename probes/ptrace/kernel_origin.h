/* The details of a signal that the kernel made. */
#pragma once

#include "probes/ptrace/tracer.h"

/* Refines `event->via`, and adds what goes with it. The caller frees the sender and the object. */
void kernel_origin_find(struct thread *thread, const siginfo_t *info, struct event *event);
