/* The identities that the kernel has sent, by stamp. */
#pragma once

#include "core/identity.h"
#include "probes/bpf/attachments.h"

struct identities;

/* `epoch` is the kernel's, which is raised here before old stamps are forgotten. */
struct identities *identities_new(volatile __u64 *epoch);
void identities_free(struct identities *identities);

void identities_add(struct identities *identities, const struct identity_note *note,
		    const struct attachments *attachments);

/* Borrowed until the next identities_trim. NULL for 0, or if its note was lost. */
const struct identity *identities_find(struct identities *identities, uint64_t stamp);

/* Keeps memory flat. Call it when the ring is empty. */
void identities_trim(struct identities *identities);

/* From the kernel's nanoseconds to /proc's clock ticks. */
uint64_t start_time_of(uint64_t start_ns);
