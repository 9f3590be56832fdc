/* Names for single kernel addresses, without the cost of reading all of /proc/kallsyms. */
#pragma once

#include "core/base.h"

/* For spaces_options.name_kernel. Needs the right to load BPF, and returns false without it. */
bool kernel_name_by_bpf(uint64_t address, const char **function);
