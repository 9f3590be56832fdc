/* What the guest runner and the guest's init agree on. */
#pragma once

#include <stdint.h>

/*
 * Files 0, 1, ... in this folder are the jobs: a working directory and then arguments, each ending
 * with a NUL.
 */
#define GUEST_JOBS "/.jobs"

/* Files that a job makes or changes under this folder go back to the host. */
#define GUEST_WORK "/job"

/* Busybox's applets, last in PATH. */
#define GUEST_APPLETS "/busybox"

/* The second serial port carries messages; the first is the kernel's console. */
#define GUEST_PORT "/dev/ttyS1"

#define MESSAGE_SIZE_MAX 65536

enum message_type {
	MESSAGE_READY = 'R',     /* the kernel's release */
	MESSAGE_OUTPUT = 'O',    /* part of the job's standard output */
	MESSAGE_ERRORS = 'E',    /* part of its standard error */
	MESSAGE_FILE_NAME = 'N', /* a path under GUEST_WORK */
	MESSAGE_FILE_DATA = 'D', /* part of that file */
	MESSAGE_STATUS = 'S',    /* the wait status in decimal, which ends the job */
};

/* Followed by `size` bytes. */
struct message_header {
	uint32_t type;
	uint32_t size;
};
