/* Cuts events and samples into chunks and spans; a thread compresses and writes them. */
#include "core/recording/writer.h"

#include "core/recording/codec.h"
#include "core/recording/file.h"
#include "core/recording/format.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>
#include <zstd.h>

#define CHUNK_BYTES (96U << 10)
#define SPAN_BYTES (2U << 20)
#define SPAN_LIST_BYTES (DICTIONARY_BYTES_MAX / 8)
#define SPAN_NS (10 * NS_PER_S)
#define STALL_PATIENCE_S 10
#define COMPRESSION_LEVEL 3

struct chunk {
	struct chunk_header header;
	GBytes *raw; /* NULL: the thread's work is over */
};

struct stream_writer {
	struct encoder *encoder;
	struct chunk_header next;
	uint64_t span_began;
	size_t span_bytes;
	size_t checkpoint_bytes;
	size_t checkpoint_list_bytes;
	bool checkpoint_due;
	ZSTD_CCtx *zstd; /* the thread's */
};

struct writer {
	struct writer_options options;
	struct recording_file *file;
	struct stream_writer streams[STREAM_COUNT];
	GThread *thread;
	GAsyncQueue *queue;
	GAsyncQueue *finished;
	atomic_uint_fast64_t size;
	atomic_uint_fast64_t backlog;
	atomic_int write_errno;
};

static void bytes_write(struct writer *writer, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size && !writer->write_errno;) {
		ssize_t written = write(writer->file->fd, (const char *)bytes + done, size - done);

		if (written < 0 && errno != EINTR)
			writer->write_errno = errno;
		done += MAX(written, 0);
		writer->size += MAX(written, 0);
	}
}

/* A span is one zstd frame, flushed at each chunk, so small chunks compress like large ones. */
static void chunk_write(struct writer *writer, struct chunk_header *header, GBytes *raw)
{
	ZSTD_CCtx **zstd = &writer->streams[header->stream].zstd;
	ZSTD_inBuffer input = { g_bytes_get_data(raw, NULL), g_bytes_get_size(raw), 0 };
	size_t room = ZSTD_compressBound(input.size) + 64;
	g_autofree uint8_t *stored = g_malloc(sizeof(*header) + room);
	ZSTD_outBuffer output = { stored + sizeof(*header), room, 0 };

	if (!*zstd) {
		*zstd = ZSTD_createCCtx();
		ZSTD_CCtx_setParameter(*zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
		/* Larger tables cost more in page faults than they save. */
		ZSTD_CCtx_setParameter(*zstd, ZSTD_c_windowLog, 18);
		ZSTD_CCtx_setParameter(*zstd, ZSTD_c_hashLog, 14);
		ZSTD_CCtx_setParameter(*zstd, ZSTD_c_chainLog, 13);
	}
	if (header->flags & CHUNK_STARTS_SPAN)
		ZSTD_CCtx_reset(*zstd, ZSTD_reset_session_only);
	if (ZSTD_compressStream2(*zstd, &output, &input, ZSTD_e_flush))
		writer->write_errno = ENOMEM;
	memcpy(header->magic, CHUNK_MAGIC, sizeof(header->magic));
	header->raw_size = input.size;
	header->stored_size = output.pos;
	header->stored_checksum = crc32(0, output.dst, output.pos);
	header->checksum = HEADER_CHECKSUM(header);
	memcpy(stored, header, sizeof(*header));
	bytes_write(writer, stored, sizeof(*header) + output.pos);
}

static void *chunks_write(void *context)
{
	struct writer *writer = context;

	for (;;) {
		g_autofree struct chunk *chunk = g_async_queue_pop(writer->queue);
		g_autoptr(GBytes) raw = chunk->raw;

		if (!raw) {
			g_async_queue_push(writer->finished, writer);
			return NULL;
		}
		chunk_write(writer, &chunk->header, raw);
		writer->backlog -= g_bytes_get_size(raw);
	}
}

static void stream_flush(struct writer *writer, struct stream_writer *stream)
{
	if (!encoder_pending(stream->encoder) && !(stream->next.flags & CHUNK_ENDS_FILE))
		return;

	/* Readers must meet the events that describe samples before the samples. */
	if (stream->next.stream == STREAM_SAMPLES)
		stream_flush(writer, &writer->streams[STREAM_EVENTS]);

	struct chunk chunk = { stream->next, encoder_take(stream->encoder) };

	stream->span_bytes += g_bytes_get_size(chunk.raw);
	stream->checkpoint_due |= stream->span_bytes > SPAN_BYTES + 4 * stream->checkpoint_bytes;
	writer->backlog += g_bytes_get_size(chunk.raw);
	g_async_queue_push(writer->queue, g_memdup2(&chunk, sizeof(chunk)));
	stream->next.sequence++;
	stream->next.flags = 0;
	stream->next.count = 0;
}

static void stream_add(struct writer *writer, struct stream_writer *stream,
		       const struct event *event)
{
	encoder_add(stream->encoder, event);
	stream->next.count += !event->holder;
	stream->checkpoint_due |= encoder_list_bytes(stream->encoder) >
				  stream->checkpoint_list_bytes + SPAN_LIST_BYTES;
	if (encoder_pending(stream->encoder) >= CHUNK_BYTES)
		stream_flush(writer, stream);
}

static void copy_add(void *context, const struct event *event)
{
	struct writer *writer = context;

	stream_add(writer, &writer->streams[STREAM_EVENTS], event);
}

static void span_begin(struct writer *writer, struct stream_writer *stream)
{
	if (stream->encoder)
		stream_flush(writer, stream);
	encoder_free(stream->encoder);
	stream->encoder = encoder_new();
	stream->next.flags = CHUNK_STARTS_SPAN;
	stream->span_began = clock_now();
	stream->span_bytes = 0;
	stream->checkpoint_bytes = 0;
	stream->checkpoint_due = false;
}

void writer_checkpoint(struct writer *writer)
{
	struct stream_writer *stream = &writer->streams[STREAM_EVENTS];

	span_begin(writer, stream);
	if (writer->options.restate)
		writer->options.restate(writer->options.context,
					(struct event_sink){ copy_add, writer });
	stream->checkpoint_bytes = stream->span_bytes + encoder_pending(stream->encoder);
	stream->checkpoint_list_bytes = encoder_list_bytes(stream->encoder);
	stream->checkpoint_due = false;
}

struct writer *writer_open(const struct writer_options *options, GError **error)
{
	struct recording_file *file = recording_file_create(options->path, error);
	struct file_header header = { .version = FORMAT_VERSION };

	if (!file)
		return NULL;

	struct writer *writer = g_new0(struct writer, 1);

	writer->options = *options;
	writer->file = file;
	writer->queue = g_async_queue_new();
	writer->finished = g_async_queue_new();
	for (int i = 0; i < STREAM_COUNT; i++) {
		writer->streams[i].next.stream = i;
		span_begin(writer, &writer->streams[i]);
	}
	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	header.checksum = HEADER_CHECKSUM(&header);
	bytes_write(writer, &header, sizeof(header));
	writer->thread = g_thread_try_new("writer", chunks_write, writer, error);
	if (writer->thread && writer_tick(writer, error))
		return writer;
	writer_discard(writer);
	return NULL;
}

void writer_add(struct writer *writer, const struct event *event)
{
	bool is_sample = event->type == EVENT_SAMPLE;
	struct stream_writer *stream = &writer->streams[is_sample ? STREAM_SAMPLES : STREAM_EVENTS];

	if (stream->checkpoint_due && is_sample)
		span_begin(writer, stream);
	else if (stream->checkpoint_due)
		writer_checkpoint(writer);
	stream_add(writer, stream, event);
}

static bool writer_check(struct writer *writer, GError **error)
{
	int code = writer->write_errno;

	return !code || fail(error, code, "can't write %s: %s; free some space or record elsewhere",
			     writer->file->path, g_strerror(code));
}

bool writer_tick(struct writer *writer, GError **error)
{
	uint64_t now = clock_now();

	for (int i = 0; i < STREAM_COUNT; i++) {
		struct stream_writer *stream = &writer->streams[i];

		stream_flush(writer, stream);
		/* A quiet recording would otherwise consist mostly of checkpoints. */
		stream->checkpoint_due |= now - stream->span_began > SPAN_NS &&
					  stream->span_bytes > 2 * stream->checkpoint_bytes;
	}
	return writer_check(writer, error);
}

uint64_t writer_size(struct writer *writer)
{
	return writer->size;
}

uint64_t writer_backlog(struct writer *writer)
{
	return writer->backlog;
}

/* False if the disk has stopped: the thread then keeps the writer. */
static bool thread_finish(struct writer *writer)
{
	uint64_t before;

	if (!writer->thread)
		return true;
	g_async_queue_push(writer->queue, g_new0(struct chunk, 1));
	do {
		before = writer->size;
		if (g_async_queue_timeout_pop(writer->finished,
					      STALL_PATIENCE_S * G_USEC_PER_SEC)) {
			g_thread_join(writer->thread);
			return true;
		}
	} while (writer->size > before);
	return false;
}

static void writer_free(struct writer *writer)
{
	for (int i = 0; i < STREAM_COUNT; i++) {
		encoder_free(writer->streams[i].encoder);
		ZSTD_freeCCtx(writer->streams[i].zstd);
	}
	g_async_queue_unref(writer->queue);
	g_async_queue_unref(writer->finished);
	recording_file_free(writer->file);
	g_free(writer);
}

bool writer_close(struct writer *writer, GError **error)
{
	stream_flush(writer, &writer->streams[STREAM_SAMPLES]);
	writer->streams[STREAM_EVENTS].next.flags |= CHUNK_ENDS_FILE;
	stream_flush(writer, &writer->streams[STREAM_EVENTS]);
	if (!thread_finish(writer))
		return fail(error, ETIMEDOUT,
			    "%s took nothing for %d s, and lacks its end; record to another disk",
			    writer->file->path, STALL_PATIENCE_S);
	/* A network file system may report a full disk only now. */
	if (close(g_steal_fd(&writer->file->fd)) && !writer->write_errno)
		writer->write_errno = errno;

	bool whole = writer_check(writer, error);

	writer_free(writer);
	return whole;
}

void writer_discard(struct writer *writer)
{
	recording_file_undo(writer->file);
	if (thread_finish(writer))
		writer_free(writer);
}
