/* Finds each record of a perf.data file, trusting no size in it. */
#include "probes/imports/perf_scan.h"

#include <zstd.h>

#define WORD sizeof(uint64_t)
#define KERNEL_RECORD_END 32
#define UNPACKED_SIZE (256UL << 10)

/* After damage, this many headers in a row must look right before we read on. */
#define HEADERS_TO_RESUME 4

/* Each true record has a time of its own, which takes room even when compressed. */
#define UNPACKED_RECORDS_FREE (1 << 20)

struct scan {
	struct perf_file *file;
	const struct perf_scan_reader *reader;
	struct perf_order *order;
	void *aligned; /* for a record that follows one of an odd size */
	ZSTD_DStream *unpacker;
	ZSTD_outBuffer unpacked;
	uint64_t unpack_allowance; /* in records */
	bool unpacking_failed;
};

/* False if there are not even the bytes for a header. */
static bool header_read(const uint8_t *bytes, size_t size, struct perf_event_header *header)
{
	if (size < sizeof(*header))
		return false;
	memcpy(header, bytes, sizeof(*header));
	return true;
}

static bool header_is_sound(const struct perf_event_header *header)
{
	if (header->size < sizeof(*header))
		return false;
	if (header->type >= OWN_RECORD_FIRST)
		return header->type < OWN_RECORD_END;
	return header->type && header->type < KERNEL_RECORD_END && header->size > sizeof(*header);
}

static void record_take(struct scan *scan, const uint8_t *bytes, size_t size, bool lasting)
{
	const struct perf_file_event *event;

	if ((uintptr_t)bytes % WORD) {
		bytes = memcpy(scan->aligned, bytes, size);
		lasting = false;
	}

	const struct perf_event_header *header = (const void *)bytes;

	if (header->type == OWN_RECORD_FINISHED_ROUND)
		perf_order_end_round(scan->order);
	else if (header->type >= OWN_RECORD_FIRST)
		perf_file_learn(scan->file, header);
	else if ((event = perf_file_event_of(scan->file, header)))
		perf_order_add(scan->order, event, header, lasting);
}

/* Takes the whole records, and keeps the start of one that is not. False at damage. */
static bool unpacked_take(struct scan *scan)
{
	uint8_t *bytes = scan->unpacked.dst;
	struct perf_event_header header;
	size_t at = 0, end = scan->unpacked.pos;

	for (; header_read(bytes + at, end - at, &header); at += header.size) {
		if (!header_is_sound(&header) || !scan->unpack_allowance)
			return false;
		if (header.size > end - at)
			break;
		scan->unpack_allowance--;
		record_take(scan, bytes + at, header.size, false);
	}
	memmove(bytes, bytes + at, end - at);
	scan->unpacked.pos = end - at;
	return true;
}

/* All compressed records are pieces of one stream, and records lie across their borders. */
static bool piece_unpack(struct scan *scan, const uint8_t *bytes, size_t size)
{
	ZSTD_inBuffer input = { bytes, size };
	bool filled = false;

	if (!scan->unpacker) {
		scan->unpacker = ZSTD_createDStream();
		scan->unpacked = (ZSTD_outBuffer){ g_malloc(UNPACKED_SIZE), UNPACKED_SIZE };
	}
	scan->unpack_allowance += size;
	while (input.pos < input.size || filled) {
		if (ZSTD_isError(ZSTD_decompressStream(scan->unpacker, &scan->unpacked, &input)))
			return false;
		filled = scan->unpacked.pos == scan->unpacked.size;
		if (!unpacked_take(scan))
			return false;
	}
	return true;
}

static void damage_report(struct scan *scan, size_t offset, size_t end, const char *reason)
{
	perf_order_flush(scan->order);
	scan->reader->damage(scan->reader->context, offset, end - offset, reason);
}

/* The record may be cut short: the whole blocks of what is there still hold samples. */
static void compressed_take(struct scan *scan, size_t at, const struct perf_event_header *header)
{
	const uint8_t *bytes = scan->file->bytes + at + sizeof(*header);
	size_t size = MIN(header->size, scan->file->records_end - at) - sizeof(*header);
	uint64_t used;

	if (header->type == OWN_RECORD_COMPRESSED_PADDED) {
		if (size < sizeof(used))
			return;
		memcpy(&used, bytes, sizeof(used));
		bytes += sizeof(used);
		size = MIN(size - sizeof(used), used);
	}
	if (!scan->unpacking_failed && !piece_unpack(scan, bytes, size)) {
		scan->unpacking_failed = true;
		damage_report(scan, at, scan->file->records_end,
			      scan->unpack_allowance ? "the compressed stream is corrupt, and all "
						       "that follows depends on it"
						     : "it expands past the limit of one record "
						       "for each byte, so the rest is not read");
	}
}

/* Two kinds of record are followed by bytes that their size leaves out. */
static uint64_t payload_size(const uint8_t *record, const struct perf_event_header *header)
{
	uint64_t size = 0;

	if (header->type == OWN_RECORD_AUXTRACE && header->size >= sizeof(*header) + WORD)
		memcpy(&size, record + sizeof(*header), WORD);
	if (header->type == OWN_RECORD_TRACING_DATA && header->size >= sizeof(*header) + WORD / 2)
		memcpy(&size, record + sizeof(*header), WORD / 2);
	return size;
}

static bool records_begin_at(const struct perf_file *file, size_t at)
{
	struct perf_event_header header;

	for (int count = 0; count < HEADERS_TO_RESUME && at != file->records_end; count++) {
		if (!header_read(file->bytes + at, file->records_end - at, &header) ||
		    !header_is_sound(&header) || header.size % WORD ||
		    header.size > file->records_end - at)
			return false;
		at += header.size;
	}
	return true;
}

static size_t damage_skip(struct scan *scan, size_t from)
{
	size_t end = scan->file->records_end, at = from;

	do
		at = MIN(at + WORD, end);
	while (!records_begin_at(scan->file, at));
	damage_report(scan, from, at, "a record's header is corrupt");
	return at;
}

static size_t records_walk(struct scan *scan)
{
	const struct perf_file *file = scan->file;
	size_t at = file->records_start, end = file->records_end;
	bool cut = end == file->size;
	struct perf_event_header header;

	while (header_read(file->bytes + at, end - at, &header)) {
		bool whole = header.size <= end - at;

		if (!header_is_sound(&header) || (!whole && !cut)) {
			at = damage_skip(scan, at);
			continue;
		}
		if (header.type == OWN_RECORD_COMPRESSED ||
		    header.type == OWN_RECORD_COMPRESSED_PADDED)
			compressed_take(scan, at, &header);
		else if (whole)
			record_take(scan, file->bytes + at, header.size, true);
		if (!whole || payload_size(file->bytes + at, &header) > end - at - header.size)
			break;
		at += header.size + payload_size(file->bytes + at, &header);
	}
	return at;
}

size_t perf_scan(struct perf_file *file, const struct perf_scan_reader *reader)
{
	struct scan scan = {
		.file = file,
		.reader = reader,
		.order = perf_order_new(reader->record, reader->context),
		.aligned = g_malloc(UINT16_MAX),
		.unpack_allowance = UNPACKED_RECORDS_FREE,
	};
	size_t end = records_walk(&scan);

	perf_order_close(scan.order);
	ZSTD_freeDStream(scan.unpacker);
	g_free(scan.unpacked.dst);
	g_free(scan.aligned);
	return end;
}
