/* The kernel's notices of every fork, exec and exit on the host. */
#pragma once

#include "core/base.h"

#include <linux/cn_proc.h>

/*
 * Subscribes, or returns -1: that needs the host's namespaces and, before Linux 6.6, CAP_NET_ADMIN.
 */
int connector_open(void);

/* Passes on the notices that have come, which are per thread. False if some were dropped. */
bool connector_read(int connector, void (*take)(void *context, const struct proc_event *notice),
		    void *context);

/* Accepts -1. */
void connector_close(int *connector);
