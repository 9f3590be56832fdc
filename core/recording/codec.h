/*
 * Events to bytes and back. An encoder's blocks share its dictionaries, so a decoder must get all
 * of them, in order.
 */
#pragma once

#include "core/event.h"

struct encoder;
struct decoder;

struct encoder *encoder_new(void);
void encoder_free(struct encoder *encoder);
void encoder_add(struct encoder *encoder, const struct event *event);

/* Roughly the size of the block so far; 0 if it is empty. */
size_t encoder_pending(const struct encoder *encoder);

/* What its lists come to once decoded, which repeated strings can make far more than it wrote. */
size_t encoder_list_bytes(const struct encoder *encoder);

/* Ends the block and hands it over. */
GBytes *encoder_take(struct encoder *encoder);

struct decoder *decoder_new(void);
void decoder_free(struct decoder *decoder);

/* Emits a block's events. After false, for a malformed block, the decoder is of no more use. */
bool decoder_run(struct decoder *decoder, const void *block, size_t size, struct event_sink sink);

/* The same, but it takes its work, in bytes handled, from `*allowance`, and stops below 0. */
bool decoder_run_within(struct decoder *decoder, const void *block, size_t size,
			struct event_sink sink, int64_t *allowance);
