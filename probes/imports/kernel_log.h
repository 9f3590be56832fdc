/* The kernel's messages about deaths: faults, traps, signal frames and OOM kills. */
#pragma once

#include "core/event.h"

/* Whether a message is one that kernel_messages_decode uses. */
bool kernel_message_matters(const char *message);

struct kernel_message {
	uint64_t time;
	const char *text;
};

/* Emits the events in such messages, which may be listed from the newest to the oldest. */
void kernel_messages_decode(const struct kernel_message *messages, size_t count,
			    struct event_sink sink);
