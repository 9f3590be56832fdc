/* Runs commands as root in a QEMU guest, and brings back their output, status and files. */
#pragma once

#include "reproducers/guest/initramfs.h"
#include "reproducers/guest/job.h"
#include "reproducers/guest/kernel.h"

struct guest {
	const struct kernel *kernel;
	const struct initramfs *image;
	const char *arguments; /* more for the kernel's command line, or NULL */
	bool emulate;          /* never use KVM */
	uint64_t boot_limit_ns;
};

/*
 * Runs the jobs in order, booting again after one that takes the guest down. Fails only if QEMU
 * can't be started or we are asked to end.
 */
bool guest_run(const struct guest *guest, GPtrArray *jobs, GError **error);
