/*
 * A story: what several witnesses saw, in order on one clock, with nothing told twice.
 *
 * Add the witnesses and their events, settle the story, pass each recording through its witness a
 * second time, and finish. The events of imported files are held; those of recordings are not.
 */
#pragma once

#include "core/event.h"

struct story;
struct witness;

/* From the most to the least reliable. */
enum witness_clock {
	WITNESS_EXACT, /* nanoseconds since 1970 */
	WITNESS_ROUGH, /* the same, but the time zone or year was assumed, or the clock drifts */
	WITNESS_OWN,   /* since a moment that is not known, such as boot */
};

struct story *story_new(struct event_sink output);
void story_free(struct story *story);

/* `name` is for messages. An EVENT_START with a wall time sets the witness's clock. */
struct witness *story_witness(struct story *story, const char *name);

/*
 * A recording. Its first reading must follow that of every held witness, and may be skipped. With
 * `exclusive`, later recordings are not heard about a process whose end this one tells.
 */
struct witness *story_recording(struct story *story, bool exclusive);

/* Says that the witness's times, plus `shift`, are on this clock. */
void witness_set_clock(struct witness *witness, enum witness_clock clock, int64_t shift);

struct event_sink witness_sink(struct witness *witness);

void story_settle(struct story *story);

/* Emits the held events that no recording has yet overtaken. */
void story_finish(struct story *story);
