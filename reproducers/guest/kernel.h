/* A kernel that QEMU can boot. */
#pragma once

#include "core/base.h"

struct kernel {
	int fd;
	char *release; /* as its header states it, or else the file's name */
};

/* Takes a bzImage (which a vmlinuz is), an ELF vmlinux, or a Debian package that holds one. */
bool kernel_open(struct kernel *kernel, const char *path, GError **error);

/* Accepts a kernel that failed to open. */
void kernel_close(struct kernel *kernel);
