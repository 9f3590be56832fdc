/* The QEMU process behind a guest. */
#pragma once

#include "reproducers/guest/guest.h"

struct qemu {
	pid_t pid;
	int console;  /* the kernel's messages, and QEMU's own */
	int messages; /* from the guest's init */
};

/* `archive` is the initramfs. */
bool qemu_start(struct qemu *qemu, const struct guest *guest, int archive, GError **error);

void qemu_end(struct qemu *qemu);
