/* Reading untrusted bytes: nothing here looks outside its span. */
#pragma once

#include "core/base.h"

struct span {
	const uint8_t *bytes;
	size_t size;
};

/* The part from `offset` on; empty if that is outside. */
static inline struct span span_from(struct span span, uint64_t offset)
{
	return offset < span.size ? (struct span){ span.bytes + offset, span.size - offset }
				  : (struct span){};
}

/* Copies `size` bytes at `offset`, if they are all inside. */
static inline bool span_copy(struct span span, uint64_t offset, void *value, size_t size)
{
	if (offset >= span.size || size > span.size - offset)
		return false;
	memcpy(value, span.bytes + offset, size);
	return true;
}

/* These read 0 outside. */
static inline uint32_t span_u32(struct span span, uint64_t offset)
{
	uint32_t value = 0;

	span_copy(span, offset, &value, sizeof(value));
	return value;
}

static inline uint64_t span_u64(struct span span, uint64_t offset)
{
	uint64_t value = 0;

	span_copy(span, offset, &value, sizeof(value));
	return value;
}

#define STRING_SIZE_MAX 65536

/* The string at `offset`, or NULL if it doesn't end inside the span and within the limit. */
static inline const char *span_string(struct span span, uint64_t offset)
{
	span = span_from(span, offset);
	return span.size && memchr(span.bytes, 0, MIN(span.size, STRING_SIZE_MAX))
		       ? (const char *)span.bytes
		       : NULL;
}

/* The rest take from the front of a span, and give zeros for what it lacks. */

static inline struct span span_take(struct span *span, uint64_t size)
{
	struct span taken = { span->bytes, MIN(size, span->size) };

	*span = span_from(*span, size);
	return taken;
}

/* Little-endian, of 1 to 8 bytes. */
static inline uint64_t span_take_unsigned(struct span *span, size_t size)
{
	uint64_t value = 0;

	span_copy(span_take(span, size), 0, &value, size);
	return value;
}

static inline int64_t span_take_signed(struct span *span, size_t size)
{
	return (int64_t)(span_take_unsigned(span, size) << (64 - 8 * size)) >> (64 - 8 * size);
}

/* LEB128: seven bits a byte, lowest first. */
static inline uint64_t span_take_leb(struct span *span, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint64_t byte = span_take_unsigned(span, 1);

		value |= (byte & 127) << shift;
		if (byte < 128)
			return is_signed && byte & 64 ? value | ~(uint64_t)127 << shift : value;
	}
	return value;
}

static inline uint64_t span_take_uleb(struct span *span)
{
	return span_take_leb(span, false);
}

static inline uint64_t span_take_sleb(struct span *span)
{
	return span_take_leb(span, true);
}
