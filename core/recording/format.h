/* The layout of a recording, as docs/recording-format.md specifies it. Little-endian throughout. */
#pragma once

#include "core/base.h"

#include <stddef.h>
#include <zlib.h>

#define FORMAT_VERSION 1
#define FILE_MAGIC "\x89SWR\r\n\x1a\n"
#define CHUNK_MAGIC "\xf5SWC"

/* Limits that readers enforce and writers stay within. */
#define CHUNK_RAW_MAX (16U << 20)
#define CHUNK_WINDOW_LOG 20
#define STRING_MAX (128U << 10)
#define LIST_BYTES_MAX (1U << 20)
#define DICTIONARY_BYTES_MAX (256U << 20)

struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t checksum;
};

enum stream {
	STREAM_EVENTS,
	STREAM_SAMPLES,
	STREAM_COUNT
};

enum chunk_flag {
	CHUNK_STARTS_SPAN = 1,
	CHUNK_ENDS_FILE = 2,
};

struct chunk_header {
	char magic[4];
	uint16_t stream;
	uint16_t flags;
	uint32_t sequence; /* within its stream and file, from 0 */
	uint32_t count;    /* of events or samples, without a checkpoint's copies */
	uint32_t stored_size;
	uint32_t raw_size;
	uint32_t stored_checksum;
	uint32_t checksum;
};

/* Of everything before a header's last field. */
#define HEADER_CHECKSUM(header) crc32(0, (const Bytef *)(header), sizeof(*(header)) - 4)

enum record_tag {
	RECORD_STRING = 1,
	RECORD_LIST,
	RECORD_MODULE,
	RECORD_STACK,
	RECORD_IDENTITY,
	RECORD_EVENT = 16, /* plus the event's type */
};

/* A reference to a dictionary entry is one of these, or else the entry's index plus 2. */
enum reference {
	REFERENCE_NONE,
	REFERENCE_NEWEST,
	REFERENCE_FIRST,
};

/* A stack field holds a node's reference above this many bits of enum stack_end. */
#define STACK_END_BITS 3

static inline uint64_t zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline uint64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}
