/*
 * The few of the kernel's types that our programs read. libbpf searches all of a kernel's 100,000
 * and more once for each of ours, which would be a third of the time it takes to start.
 */
#pragma once

#include <bpf/btf.h>

/* A file that describes the kernel's versions of the types in `ours`, or -1 with errno. */
int kernel_types_open(const struct btf *kernel, const struct btf *ours);
