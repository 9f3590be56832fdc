/* Maps perf's rings, and merges them. */
#include "probes/perf/rings.h"

#include "probes/perf/open.h"
#include "probes/perf/record.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define RING_SIZE_MIN (64UL << 10)
#define ALL_RINGS_SIZE_MAX (256UL << 20)

/* A wake-up costs as much as some 30 samples, so rings of the wanted size fill further first. */
#define WAKE_DIVISOR_ROOMY 2
#define WAKE_DIVISOR_TIGHT 4

#define CACHE_LINE 64
#define PAGE_BYTES 4096
#define RECORD_FRONT_SIZE 768 /* a sample's chain, registers and innermost frames */
#define RECORDS_AHEAD 2

struct ring {
	int cpu;
	int fd;
	struct perf_event_mmap_page *control;
	const char *data;
	uint64_t tail;
	uint64_t due;     /* what had been written when this reading began */
	uint64_t head;    /* what had been written a moment later */
	uint64_t full_at; /* the head when the ring was last seen too full for a record */
	uint64_t fetched; /* the start of the last record that the processor was asked to fetch */
	unsigned ahead;   /* how many records that is after the tail */
	uint64_t time;    /* of the record at the tail */
};

struct rings {
	struct ring *each;
	size_t count;
	size_t size;
	struct ring **heap; /* of the rings that have records, the earliest first */
	void *joined;       /* a record that wraps around the end of its ring */
};

/* The kernel lists them as "0-3,8,10-11". */
static GArray *online_cpus(void)
{
	GArray *cpus = g_array_new(false, true, sizeof(struct ring));
	g_autofree char *list = NULL;

	if (!g_file_get_contents("/sys/devices/system/cpu/online", &list, NULL, NULL))
		list = g_strdup_printf("0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
	for (char *at = list; g_ascii_isdigit(*at); at += *at == ',') {
		long first = strtol(at, &at, 10);
		long last = *at == '-' ? strtol(at + 1, &at, 10) : first;

		for (struct ring ring = { (int)first, -1 }; ring.cpu <= last; ring.cpu++)
			g_array_append_val(cpus, ring);
	}
	return cpus;
}

static void rings_unmap(struct rings *rings)
{
	for (struct ring *ring = rings->each; ring < rings->each + rings->count; ring++) {
		if (ring->control)
			munmap(ring->control, getpagesize() + rings->size);
		ring->control = NULL;
		descriptor_close(&ring->fd);
	}
}

/* Fails with ENOMEM where smaller rings might do. */
static bool rings_map(struct rings *rings, struct perf_event_attr attr, pid_t pid, bool roomy,
		      GError **error)
{
	attr.watermark = 1;
	attr.wakeup_watermark = rings->size / (roomy ? WAKE_DIVISOR_ROOMY : WAKE_DIVISOR_TIGHT);
	for (struct ring *ring = rings->each; ring < rings->each + rings->count; ring++) {
		ring->fd = perf_open(&attr, pid, ring->cpu, 0);
		if (ring->fd < 0)
			return fail_errno(error, "can't open a perf event on CPU %d", ring->cpu);

		void *map = mmap(NULL, getpagesize() + rings->size, PROT_READ | PROT_WRITE,
				 MAP_SHARED, ring->fd, 0);

		if (map == MAP_FAILED && (errno == EPERM || errno == ENOMEM))
			return fail(
				error, ENOMEM,
				"can't lock memory for perf's buffers: stop this user's other "
				"profilers, or raise `ulimit -l` or kernel.perf_event_mlock_kb");
		if (map == MAP_FAILED)
			return fail_errno(error, "can't map a perf buffer");
		ring->control = map;
		ring->data = (char *)map + getpagesize();
	}
	return true;
}

struct rings *rings_open(const struct perf_event_attr *attr, pid_t pid, size_t size, GError **error)
{
	struct rings *rings = g_new0(struct rings, 1);
	GArray *cpus = online_cpus();
	GError *problem = NULL;

	rings->count = cpus->len;
	rings->each = (struct ring *)g_array_free(cpus, false);
	rings->heap = g_new(struct ring *, rings->count);
	rings->joined = g_malloc(UINT16_MAX);
	rings->size = RING_SIZE_MIN;
	while (rings->size < size && rings->size * 2 * rings->count <= ALL_RINGS_SIZE_MAX)
		rings->size *= 2;
	while (!rings_map(rings, *attr, pid, rings->size >= size, &problem)) {
		if (problem->code != ENOMEM || rings->size == RING_SIZE_MIN) {
			g_propagate_error(error, problem);
			rings_close(rings);
			return NULL;
		}
		g_clear_error(&problem);
		rings_unmap(rings);
		rings->size /= 2;
	}
	return rings;
}

void rings_close(struct rings *rings)
{
	if (!rings)
		return;
	rings_unmap(rings);
	g_free(rings->each);
	g_free(rings->heap);
	g_free(rings->joined);
	g_free(rings);
}

size_t rings_count(const struct rings *rings)
{
	return rings->count;
}

size_t rings_size(const struct rings *rings)
{
	return rings->size;
}

int rings_cpu(const struct rings *rings, size_t ring)
{
	return rings->each[ring].cpu;
}

bool rings_cover_cpus(const struct rings *rings)
{
	g_autoptr(GArray) cpus = online_cpus();
	size_t covered = 0;

	for (size_t ring = 0; ring < rings->count && covered < cpus->len; ring++)
		covered += rings->each[ring].cpu == g_array_index(cpus, struct ring, covered).cpu;
	return covered == cpus->len;
}

int rings_fd(const struct rings *rings, size_t ring)
{
	return rings->each[ring].fd;
}

bool rings_connect(const struct rings *rings, size_t ring, int fd)
{
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings->each[ring].fd) == 0;
}

static uint64_t ring_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static const struct perf_event_header *ring_peek(struct rings *rings, const struct ring *ring)
{
	size_t offset = ring->tail & (rings->size - 1);
	size_t before_end = rings->size - offset;
	const struct perf_event_header *header = (const void *)(ring->data + offset);

	if (header->size <= before_end)
		return header;
	memcpy(mempcpy(rings->joined, header, before_end), ring->data, header->size - before_end);
	return rings->joined;
}

/*
 * Records are in no cache of ours, and samples lie pages apart. Each one's size leads to the next,
 * whose front is fetched along with the word before it: the length of the last one's stack copy.
 * A touch of each page of the copy has its address translated by the time that it is read.
 */
static void ring_prefetch(const struct rings *rings, struct ring *ring)
{
	size_t mask = rings->size - 1;

	for (; ring->ahead < RECORDS_AHEAD && ring->fetched < ring->head; ring->ahead++) {
		const struct perf_event_header *header =
			(const void *)(ring->data + (ring->fetched & mask));

		for (size_t at = PAGE_BYTES; at < header->size; at += PAGE_BYTES)
			__builtin_prefetch(ring->data + ((ring->fetched + at) & mask));
		ring->fetched += header->size;
		for (int at = -CACHE_LINE; at < RECORD_FRONT_SIZE; at += CACHE_LINE)
			__builtin_prefetch(ring->data + ((ring->fetched + at) & mask));
	}
	ring->ahead--;
}

static void ring_release(const struct rings *rings, struct ring *ring, size_t size)
{
	uint64_t head = ring_head(ring);

	if (head - ring->tail + UINT16_MAX > rings->size)
		ring->full_at = head;
	ring->tail += size;
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

static void heap_sink(struct ring **heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		struct ring *parent = heap[at];

		child += child + 1 < count && heap[child + 1]->time < heap[child]->time;
		if (parent->time <= heap[child]->time)
			return;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

/*
 * A record may depend on one in another ring, as a sample does on its mapping, and the heads can't
 * all be read at one instant. So they are read twice: whatever led to a record of the first reading
 * is within the second. Returns how many rings have records due.
 */
static size_t heap_fill(struct rings *rings, const struct perf_event_attr *attr, size_t *count)
{
	struct ring *end = rings->each + rings->count;
	size_t due = 0;

	for (struct ring *ring = rings->each; ring < end; ring++) {
		ring->due = ring_head(ring);
		due += ring->tail < ring->due;
	}
	for (struct ring *ring = rings->each; due && ring < end; ring++) {
		ring->head = ring_head(ring);
		if (ring->tail < ring->head) {
			ring->time = perf_record_time(attr, ring_peek(rings, ring));
			rings->heap[(*count)++] = ring;
		}
	}
	for (size_t at = *count / 2; at--;)
		heap_sink(rings->heap, *count, at);
	return due;
}

void rings_read(struct rings *rings, const struct perf_event_attr *attr, uint64_t until,
		ring_reader *reader, void *context)
{
	size_t count = 0;
	size_t due = heap_fill(rings, attr, &count);

	while (due && rings->heap[0]->time <= until) {
		struct ring *ring = rings->heap[0];
		const struct perf_event_header *header = ring_peek(rings, ring);

		ring_prefetch(rings, ring);
		reader(context, ring - rings->each, header);
		ring_release(rings, ring, header->size);
		due -= ring->tail == ring->due;
		if (ring->tail < ring->head)
			ring->time = perf_record_time(attr, ring_peek(rings, ring));
		else
			rings->heap[0] = rings->heap[--count];
		heap_sink(rings->heap, count, 0);
	}
}

bool rings_ended_full(const struct rings *rings)
{
	for (const struct ring *ring = rings->each; ring < rings->each + rings->count; ring++)
		if (ring->full_at && ring->full_at == ring->tail)
			return true;
	return false;
}
