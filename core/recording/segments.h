/* A folder of recordings that stays within a budget, in which deaths outlast routine traffic. */
#pragma once

#include "core/recording/writer.h"

#define SEGMENTS_SIZE_MIN (1U << 20)

struct segments;

/* Creates the folder if need be. Segments of earlier runs count against the budget. */
struct segments *segments_open(const char *folder, uint64_t max_size, GError **error);

/* The path for a new segment, which sorts after all others. Valid until the next call. */
const char *segments_next(struct segments *segments);

/* Whether a segment of this size is full. */
bool segments_is_due(const struct segments *segments, uint64_t size);

/* Closes the writer of a full segment, if one is given, and makes room, in the background. */
void segments_retire(struct segments *segments, struct writer *writer);

/* Waits for that work. Accepts NULL. */
void segments_close(struct segments *segments);

/*
 * Copies from the recording `from` only what explains its deaths by signal. Creates no file if
 * there are none.
 */
bool recording_distil(const char *from, const char *to, GError **error);
