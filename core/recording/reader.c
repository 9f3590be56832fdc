/* Walks a recording's chunks, finds the next sound one after damage, and says what was lost. */
#include "core/recording/reader.h"

#include "core/recording/codec.h"
#include "core/recording/format.h"

#include <errno.h>
#include <zstd.h>

/* How far into a file with a damaged header a chunk may start and still mark it as ours. */
#define DETECT_WINDOW (1U << 20)

/* The decoders' work, in bytes handled. Real events have times, which take room when compressed. */
#define WORK_FREE (1LL << 30)
#define WORK_PER_STORED_BYTE (256LL << 10)

struct stream_reader {
	ZSTD_DCtx *zstd;
	struct decoder *decoder;
	uint32_t sequence; /* the next expected */
	bool in_step;      /* nothing is missing since its span began */
};

struct reader {
	const char *path;
	const uint8_t *bytes;
	size_t size;
	enum recording_part parts;
	struct event_sink sink;
	struct stream_reader streams[STREAM_COUNT];
	GByteArray *raw;
	bool wants_copies;
	bool ended;
	uint64_t time;
	uint64_t recovered;
	int64_t allowance;
	/* Damage that is not yet reported, since what follows it may be unreadable too. */
	struct damage_event damage;
	bool damage_seen;
};

static bool chunk_header_read(const uint8_t *at, size_t left, struct chunk_header *header)
{
	if (left < sizeof(*header))
		return false;
	memcpy(header, at, sizeof(*header));
	return !memcmp(header->magic, CHUNK_MAGIC, sizeof(header->magic)) &&
	       header->checksum == HEADER_CHECKSUM(header);
}

/* The offset of the first sound chunk header at or after `offset`, or `size`. */
static size_t chunk_find(const uint8_t *bytes, size_t size, size_t offset)
{
	struct chunk_header header;
	const uint8_t *at;

	while ((at = memmem(bytes + offset, size - offset, CHUNK_MAGIC, sizeof(header.magic)))) {
		offset = at - bytes;
		if (chunk_header_read(at, size - offset, &header))
			return offset;
		offset++;
	}
	return size;
}

bool recording_detect(const void *bytes, size_t size)
{
	/* Other files, a core for one, can hold chunks; but they don't begin almost as ours do. */
	size_t length = MIN(size, strlen(FILE_MAGIC)), matches = 0;

	for (size_t i = 0; i < length; i++)
		matches += ((const char *)bytes)[i] == FILE_MAGIC[i];
	if (size && matches == length)
		return true;
	size = MIN(size, matches >= 4 ? DETECT_WINDOW
				      : sizeof(struct file_header) + sizeof(struct chunk_header));
	return size && chunk_find(bytes, size, 0) < size;
}

static void damage_note(struct reader *reader, size_t offset, size_t size, const char *reason)
{
	if (!reader->damage.reason)
		reader->damage = (struct damage_event){ .path = reader->path,
							.offset = offset,
							.recovered = reader->recovered,
							.reason = reason };
	reader->damage.size += size;
	reader->damage_seen = true;
}

static void damage_report(struct reader *reader)
{
	if (!reader->damage.reason)
		return;

	struct event event = event_blank(EVENT_DAMAGE, FROM_RECORDER, reader->time, 0, 0);

	event.damage = reader->damage;
	reader->damage.reason = NULL;
	event_emit(reader->sink, &event);
}

static void event_pass(void *context, const struct event *event)
{
	struct reader *reader = context;

	if (event->holder && !reader->wants_copies)
		return;
	reader->time = MAX(reader->time, event->time);
	event_emit(reader->sink, event);
}

static bool chunk_decode(struct reader *reader, struct stream_reader *stream,
			 const struct chunk_header *header, const uint8_t *stored)
{
	if (header->flags & CHUNK_STARTS_SPAN) {
		if (!stream->zstd)
			stream->zstd = ZSTD_createDCtx();
		ZSTD_DCtx_reset(stream->zstd, ZSTD_reset_session_only);
		ZSTD_DCtx_setParameter(stream->zstd, ZSTD_d_windowLogMax, CHUNK_WINDOW_LOG);
		decoder_free(stream->decoder);
		stream->decoder = decoder_new();
	}
	if (header->raw_size > CHUNK_RAW_MAX)
		return false;
	g_byte_array_set_size(reader->raw, header->raw_size + 1);

	ZSTD_inBuffer input = { stored, header->stored_size, 0 };
	ZSTD_outBuffer output = { reader->raw->data, reader->raw->len, 0 };

	return !ZSTD_isError(ZSTD_decompressStream(stream->zstd, &output, &input)) &&
	       input.pos == input.size && output.pos == header->raw_size &&
	       decoder_run_within(stream->decoder, output.dst, output.pos,
				  (struct event_sink){ event_pass, reader }, &reader->allowance);
}

static void chunk_read(struct reader *reader, size_t offset, const struct chunk_header *header)
{
	struct stream_reader *stream = &reader->streams[header->stream];
	const uint8_t *stored = reader->bytes + offset + sizeof(*header);
	size_t size = sizeof(*header) + header->stored_size;

	if (header->sequence != stream->sequence) {
		stream->in_step = false;
		if (!reader->damage_seen)
			damage_note(reader, offset, 0, "chunks are missing");
	}
	stream->sequence = header->sequence + 1;
	reader->ended = header->flags & CHUNK_ENDS_FILE;
	if (header->stored_checksum != crc32(0, stored, header->stored_size)) {
		stream->in_step = false;
		damage_note(reader, offset, size, "a checksum does not match");
		return;
	}
	if (header->flags & CHUNK_STARTS_SPAN) {
		if (header->stream == STREAM_EVENTS)
			reader->wants_copies = !stream->in_step;
		stream->in_step = true;
	}
	if (!stream->in_step) {
		damage_note(reader, offset, size, "it depends on a damaged part before it");
		return;
	}
	/* Missing events must be known before later ones are judged; missing samples can wait. */
	if (header->stream == STREAM_EVENTS && reader->wants_copies)
		damage_report(reader);
	reader->allowance += size * WORK_PER_STORED_BYTE;
	if (reader->parts & (1 << header->stream) &&
	    !chunk_decode(reader, stream, header, stored)) {
		stream->in_step = false;
		if (reader->allowance >= 0)
			damage_note(reader, offset, size,
				    "a chunk is malformed or past the format's limits");
		return;
	}
	reader->recovered += header->count;
}

/* Returns where the whole chunks end. */
static size_t chunks_read(struct reader *reader, size_t offset)
{
	while (reader->size - offset >= sizeof(struct chunk_header)) {
		struct chunk_header header;
		size_t left = reader->size - offset;

		if (!chunk_header_read(reader->bytes + offset, left, &header)) {
			size_t next = chunk_find(reader->bytes, reader->size, offset + 1);

			damage_note(reader, offset, next - offset, "a chunk header is corrupt");
			offset = next;
			continue;
		}
		if (header.stored_size > left - sizeof(header))
			break;
		if (header.stream < STREAM_COUNT)
			chunk_read(reader, offset, &header);
		if (reader->allowance < 0) {
			damage_report(reader);
			damage_note(reader, offset, left,
				    "it expands past the limit of 256 events or 256 KiB for each "
				    "byte, so the rest is not read");
			reader->ended = true;
			return reader->size;
		}
		offset += sizeof(header) + header.stored_size;
	}
	return offset;
}

bool recording_parse(const char *path, GBytes *bytes, enum recording_part parts,
		     struct event_sink sink, GError **error)
{
	struct reader reader = {
		.path = path, .parts = parts, .sink = sink, .allowance = WORK_FREE
	};
	struct file_header header;
	size_t offset = 0;

	reader.bytes = g_bytes_get_data(bytes, &reader.size);
	if (!recording_detect(reader.bytes, reader.size))
		return fail(error, EINVAL, "%s is %s; name a file that sigwatch or collect wrote",
			    path, reader.size ? "not a recording" : "empty");
	if (reader.size >= sizeof(header)) {
		memcpy(&header, reader.bytes, sizeof(header));
		offset = sizeof(header);
		if (header.checksum != HEADER_CHECKSUM(&header)) {
			damage_note(&reader, 0, sizeof(header), "the file header is corrupt");
		} else if (header.version > FORMAT_VERSION) {
			return fail(error, EINVAL,
				    "%s has format version %u and this release reads "
				    "up to %d; upgrade sigwatch",
				    path, header.version, FORMAT_VERSION);
		}
	}
	reader.raw = g_byte_array_new();
	offset = chunks_read(&reader, offset);
	damage_report(&reader);
	if (!reader.ended || offset < reader.size) {
		damage_note(&reader, offset, reader.size - offset,
			    reader.ended
				    ? "other bytes follow the end mark"
				    : "it has no end mark: its recorder is still running or was "
				      "killed, the disk filled, or the file was cut");
		reader.damage.cut_short = !reader.ended;
		damage_report(&reader);
	}
	for (int i = 0; i < STREAM_COUNT; i++) {
		ZSTD_freeDCtx(reader.streams[i].zstd);
		decoder_free(reader.streams[i].decoder);
	}
	g_byte_array_unref(reader.raw);
	return true;
}
