/* The ring between the keeper and the recorder. */
#include "probes/ptrace/channel.h"

#include "core/recording/codec.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define RING_SIZE (16U << 20)

/* How full the ring may be for each kind of thing to be added. */
#define LEVEL_BELL (RING_SIZE / 8)
#define LEVEL_STACKS (RING_SIZE / 2)
#define LEVEL_SIGNALS (RING_SIZE / 8 * 5)
#define LEVEL_SETTINGS (RING_SIZE / 8 * 6)

/* The codec's dictionaries grow, so it starts afresh after this much. */
#define DICTIONARY_SPAN (128U << 10)

#define LOSS_KINDS (LOST_STACKS + 1)

enum record_kind {
	RECORD_PADDING, /* up to the end of the ring; only its kind and size are there */
	RECORD_MAPS,
	RECORD_EVENT,
	RECORD_FIRST_EVENT, /* of a new encoder */
};

/* Followed by a capture, if any, and the body. */
struct record {
	uint32_t kind;
	uint32_t size;
	uint32_t capture_size;
	uint32_t body_size;
	uint64_t pid;
	uint64_t time;
	uint64_t lost[LOSS_KINDS]; /* so far, which places each loss among the events */
};

struct ring {
	_Atomic uint64_t written;
	_Atomic uint64_t lost[LOSS_KINDS];
	alignas(64) _Atomic uint64_t taken;
	_Atomic bool rung;
	alignas(64) uint8_t bytes[RING_SIZE];
};

struct channel {
	struct ring *ring;
	int bell; /* -1 unless sending */
	struct encoder *encoder;
	size_t encoded;
	struct decoder *decoder;
	uint64_t lost[LOSS_KINDS]; /* as reported */
	uint64_t last_time;
};

struct channel *channel_new(GError **error)
{
	struct ring *ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (ring == MAP_FAILED) {
		fail_errno(error, "can't map the tracer's buffer");
		return NULL;
	}

	struct channel *channel = g_new(struct channel, 1);

	*channel = (struct channel){ .ring = ring, .bell = -1, .last_time = clock_now() };
	return channel;
}

void channel_free(struct channel *channel)
{
	if (!channel)
		return;
	munmap(channel->ring, sizeof(*channel->ring));
	g_clear_pointer(&channel->decoder, decoder_free);
	g_free(channel);
}

void channel_begin_sending(struct channel *channel, int bell)
{
	channel->bell = bell;
}

void channel_end_sending(struct channel *channel)
{
	descriptor_close(&channel->bell);
	g_clear_pointer(&channel->encoder, encoder_free);
	munmap(g_steal_pointer(&channel->ring), sizeof(struct ring));
}

bool channel_is_heard(const struct channel *channel)
{
	return channel->bell >= 0;
}

static size_t ring_level(const struct ring *ring)
{
	return ring->written - ring->taken;
}

static bool record_write(struct channel *channel, struct record record,
			 const struct capture *capture, const void *body, bool urgent)
{
	struct ring *ring = channel->ring;
	size_t captured =
		capture ? sizeof(*capture) + capture->copies[0].size + capture->copies[1].size : 0;
	size_t at = ring->written % RING_SIZE;

	record.capture_size = (captured + 7) & ~7UL;
	record.size = (sizeof(record) + record.capture_size + record.body_size + 7) & ~7UL;
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		record.lost[kind] = ring->lost[kind];

	size_t padding = at + record.size > RING_SIZE ? RING_SIZE - at : 0;

	if (ring_level(ring) + padding + record.size > RING_SIZE)
		return false;
	if (padding) {
		memcpy(ring->bytes + at, (uint32_t[]){ RECORD_PADDING, padding },
		       2 * sizeof(uint32_t));
		at = 0;
	}
	memcpy(ring->bytes + at, &record, sizeof(record));
	if (capture)
		memcpy(ring->bytes + at + sizeof(record), capture, captured);
	memcpy(ring->bytes + at + sizeof(record) + record.capture_size, body, record.body_size);
	ring->written += padding + record.size;
	if ((urgent || ring_level(ring) > LEVEL_BELL) && !atomic_exchange(&ring->rung, true))
		send(channel->bell, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	return true;
}

bool channel_wants_stack(struct channel *channel, bool vital)
{
	if (!channel_is_heard(channel))
		return false;
	if (ring_level(channel->ring) < (vital ? LEVEL_SETTINGS : LEVEL_STACKS))
		return true;
	channel->ring->lost[LOST_STACKS]++;
	return false;
}

/* Whether it is about a signal that does not end its receiver. */
static bool event_is_routine(const struct event *event)
{
	if (event->type == EVENT_DELIVERY)
		return event->delivery.action != ACTION_DEFAULT;
	return event->type == EVENT_SIGNAL &&
	       (event->signal.action == ACTION_HANDLER || event->signal.result == RESULT_IGNORED ||
		event->signal.result == RESULT_PROBE);
}

static size_t event_level(const struct event *event)
{
	switch (event->type) {
	case EVENT_SIGNAL:
	case EVENT_DELIVERY:
		return event_is_routine(event) ? LEVEL_SIGNALS : RING_SIZE;
	case EVENT_PROCESS:
	case EVENT_FORK:
	case EVENT_EXEC:
	case EVENT_EXIT:
		return RING_SIZE;
	default:
		return LEVEL_SETTINGS;
	}
}

void channel_send_event(struct channel *channel, const struct event *event,
			const struct capture *capture)
{
	struct record record = { .kind = RECORD_EVENT, .time = event->time };

	if (!channel_is_heard(channel))
		return;
	if (ring_level(channel->ring) >= event_level(event)) {
		channel->ring->lost[event_is_routine(event) ? LOST_SIGNALS : LOST_EVENTS]++;
		return;
	}
	if (!channel->encoder) {
		channel->encoder = encoder_new();
		channel->encoded = 0;
		record.kind = RECORD_FIRST_EVENT;
	}
	encoder_add(channel->encoder, event);

	g_autoptr(GBytes) block = encoder_take(channel->encoder);

	record.body_size = g_bytes_get_size(block);
	channel->encoded += record.body_size;

	bool written = record_write(channel, record, capture, g_bytes_get_data(block, NULL),
				    event->type == EVENT_EXIT);

	channel->ring->lost[LOST_EVENTS] += !written;
	/* Later blocks would refer to what a dropped one defined. */
	if (!written || channel->encoded > DICTIONARY_SPAN)
		g_clear_pointer(&channel->encoder, encoder_free);
}

/* Urgent, so that the recorder opens the binaries before they can be deleted. */
bool channel_send_maps(struct channel *channel, pid_t pid, const char *maps)
{
	struct record record = { .kind = RECORD_MAPS, .pid = pid, .body_size = strlen(maps) + 1 };

	return channel_is_heard(channel) && record_write(channel, record, NULL, maps, true);
}

static void losses_report(struct channel *channel, const uint64_t *lost, uint64_t time,
			  const struct channel_reader *reader)
{
	for (int kind = 0; kind < LOSS_KINDS; kind++) {
		if (lost[kind] <= channel->lost[kind])
			continue;

		struct event event = event_blank(EVENT_LOSS, FROM_PTRACE, time, 0, 0);

		event.loss = (struct loss_event){ kind, lost[kind] - channel->lost[kind],
						  MIN(channel->last_time, time),
						  "the recorder fell behind the tracer" };
		channel->lost[kind] = lost[kind];
		reader->event(reader->context, &event, NULL);
	}
}

struct decoding {
	const struct channel_reader *reader;
	const struct capture *capture;
};

static void event_decoded(void *context, const struct event *event)
{
	const struct decoding *decoding = context;

	decoding->reader->event(decoding->reader->context, event, decoding->capture);
}

static void record_read(struct channel *channel, const struct record *record,
			const struct channel_reader *reader)
{
	const char *body = (const char *)(record + 1) + record->capture_size;
	struct decoding decoding = { reader, record->capture_size ? (void *)(record + 1) : NULL };

	if (record->kind == RECORD_MAPS) {
		reader->maps(reader->context, record->pid, body);
		return;
	}
	losses_report(channel, record->lost, record->time, reader);
	channel->last_time = record->time;
	if (record->kind == RECORD_FIRST_EVENT) {
		g_clear_pointer(&channel->decoder, decoder_free);
		channel->decoder = decoder_new();
	}
	if (!channel->decoder || !decoder_run(channel->decoder, body, record->body_size,
					      (struct event_sink){ event_decoded, &decoding })) {
		g_clear_pointer(&channel->decoder, decoder_free);
		channel->ring->lost[LOST_EVENTS]++;
	}
}

void channel_receive(struct channel *channel, const struct channel_reader *reader)
{
	struct ring *ring = channel->ring;
	uint64_t lost[LOSS_KINDS];

	ring->rung = false;
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		lost[kind] = ring->lost[kind];
	for (uint64_t end = ring->written; ring->taken < end;) {
		const struct record *record = (void *)(ring->bytes + ring->taken % RING_SIZE);

		if (record->kind != RECORD_PADDING)
			record_read(channel, record, reader);
		ring->taken += record->size;
	}
	losses_report(channel, lost, clock_now(), reader);
}
