/* The seccomp filter that stops a launched command at the watched calls, and at no others. */
#pragma once

#include "core/base.h"

/* Tells our stops from those that a filter of the target's own asks for. */
#define FILTER_MARK 0x5357

/* The program, for both system call ABIs. */
GBytes *filter_build(GError **error);

/* Installs it in the calling thread, for good. Returns 0 or an errno value. */
int filter_install(GBytes *program);
