/* The header and the trailer of perf.data, as perf's perf.data-file-format.txt gives them. */
#include "probes/imports/perf_file.h"

#include "core/stacks/span.h"

#include <errno.h>

#define MAGIC "PERFILE2"
#define MAGIC_SWAPPED "2ELIFREP"
#define MAGIC_SIZE 8
#define PIPE_HEADER_SIZE 16

#define IDS_MAX (1 << 22)
#define TEXT_MAX 4096
#define BUILD_ID_MAX 20
#define BUILD_ID_HAS_SIZE (1 << 15)

enum feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOST = 3,
	FEATURE_RELEASE = 4,
	FEATURE_MACHINE = 6,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_FOLDER = 24,
	FEATURE_CLOCK = 29,
	FEATURE_END = 64
};

struct section {
	uint64_t offset;
	uint64_t size;
};

struct file_header {
	char magic[MAGIC_SIZE];
	uint64_t size;
	uint64_t attr_size;
	struct section attrs, records, unused;
	uint64_t features[4];
};

/* Zeros stand in for what is missing, and the result is then false. */
static bool span_read(struct span *span, void *into, size_t size)
{
	struct span taken = span_take(span, size);

	span_copy(taken, 0, memset(into, 0, size), taken.size);
	return taken.size == size;
}

static char *span_text(struct span span)
{
	const char *text = span.size ? (const char *)span.bytes : "";

	return g_strndup(text, strnlen(text, MIN(span.size, TEXT_MAX)));
}

static void text_read(struct span *span, char **text)
{
	uint32_t size = span_take_unsigned(span, 4);

	g_free(*text);
	*text = span_text(span_take(span, size));
}

static struct span section_span(const struct perf_file *file, struct section section)
{
	struct span span = { file->bytes, file->size };

	span_take(&span, section.offset);
	return span_take(&span, section.size);
}

bool perf_file_detect(const void *bytes, size_t size)
{
	return size >= MAGIC_SIZE &&
	       (!memcmp(bytes, MAGIC, MAGIC_SIZE) || !memcmp(bytes, MAGIC_SWAPPED, MAGIC_SIZE));
}

static void event_add(struct perf_file *file, struct span attr, struct span ids)
{
	file->more_events = file->events->len == PERF_FILE_EVENTS_MAX;
	if (file->more_events)
		return;

	struct perf_file_event *event = g_new0(struct perf_file_event, 1);
	size_t share = IDS_MAX >> g_bit_storage(file->events->len);
	uint64_t id;

	span_read(&attr, &event->attr, sizeof(event->attr));
	g_ptr_array_add(file->events, event);
	/* The shares shrink so that events which all claim the same ids can't make this slow. */
	while (share-- && span_read(&ids, &id, sizeof(id)))
		g_hash_table_insert(file->events_by_id, GSIZE_TO_POINTER(id), event);
}

static void build_ids_read(struct perf_file *file, struct span span)
{
	struct {
		struct perf_event_header header;
		int32_t pid;
		uint8_t id[BUILD_ID_MAX], size, unused[3];
	} entry;

	while (span_read(&span, &entry, sizeof(entry)) && entry.header.size > sizeof(entry)) {
		size_t size = entry.header.misc & BUILD_ID_HAS_SIZE ? entry.size : BUILD_ID_MAX;

		g_hash_table_insert(file->build_ids,
				    span_text(span_take(&span, entry.header.size - sizeof(entry))),
				    g_bytes_new(entry.id, MIN(size, BUILD_ID_MAX)));
	}
}

static void event_names_read(struct perf_file *file, struct span span)
{
	uint32_t count = span_take_unsigned(&span, 4), attr_size = span_take_unsigned(&span, 4);

	for (guint at = 0; at < count && at < file->events->len; at++) {
		struct perf_file_event *event = file->events->pdata[at];

		span_take(&span, attr_size);

		uint32_t ids = span_take_unsigned(&span, 4);

		text_read(&span, &event->name);
		span_take(&span, ids * sizeof(uint64_t));
	}
}

static void clock_read(struct perf_file *file, struct span span)
{
	struct {
		uint32_t version, clock;
		uint64_t wall_time, time;
	} reference;

	if (span_read(&span, &reference, sizeof(reference)))
		file->wall_offset = (int64_t)(reference.wall_time - reference.time);
}

static void feature_read(struct perf_file *file, uint64_t feature, struct span span)
{
	if (feature == FEATURE_BUILD_ID)
		build_ids_read(file, span);
	else if (feature == FEATURE_HOST)
		text_read(&span, &file->host);
	else if (feature == FEATURE_RELEASE)
		text_read(&span, &file->release);
	else if (feature == FEATURE_MACHINE)
		text_read(&span, &file->machine);
	else if (feature == FEATURE_EVENT_NAMES)
		event_names_read(file, span);
	else if (feature == FEATURE_CLOCK)
		clock_read(file, span);
}

/* After the records comes a section for each feature that the header has a bit for. */
static enum perf_file_state trailer_read(struct perf_file *file, uint64_t features)
{
	struct span table = section_span(file, (struct section){ file->records_end, UINT64_MAX });
	struct section section;

	for (int feature = 0; feature < FEATURE_END; feature++) {
		if (!(features >> feature & 1))
			continue;
		if (!span_read(&table, &section, sizeof(section)) ||
		    section_span(file, section).size < section.size)
			return PERF_FILE_TRAILER_CUT;
		feature_read(file, feature, section_span(file, section));
	}
	return PERF_FILE_WHOLE;
}

static void events_read(struct perf_file *file, const struct file_header *header)
{
	struct span table = section_span(file, header->attrs);
	struct section ids;

	while (header->attr_size > sizeof(ids) && table.size >= header->attr_size) {
		struct span attr = span_take(&table, header->attr_size - sizeof(ids));

		span_read(&table, &ids, sizeof(ids));
		event_add(file, attr, section_span(file, ids));
	}
}

static void records_locate(struct perf_file *file, const struct file_header *header)
{
	file->records_start = MIN(header->records.offset, file->size);
	file->records_promised = header->records.size;
	file->split = header->features[0] >> FEATURE_FOLDER & 1;
	if (!header->records.size) {
		file->state = PERF_FILE_UNFINISHED;
	} else if (header->records.size > file->size - file->records_start) {
		file->state = PERF_FILE_RECORDS_CUT;
	} else {
		file->records_end = file->records_start + header->records.size;
		file->state = trailer_read(file, header->features[0]);
	}
}

static void event_free(void *data)
{
	struct perf_file_event *event = data;

	g_free(event->name);
	g_free(event);
}

bool perf_file_open(struct perf_file *file, const char *path, GBytes *bytes, GError **error)
{
	struct span span;
	struct file_header header;

	span.bytes = g_bytes_get_data(bytes, &span.size);
	*file = (struct perf_file){
		.bytes = span.bytes,
		.size = span.size,
		.records_start = PIPE_HEADER_SIZE,
		.records_end = span.size,
		.events = g_ptr_array_new_with_free_func(event_free),
		.events_by_id = g_hash_table_new(NULL, NULL),
		.build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						   (GDestroyNotify)g_bytes_unref),
	};

	bool whole = span_read(&span, &header, sizeof(header));

	if (memcmp(header.magic, MAGIC, MAGIC_SIZE) != 0)
		return fail(error, EINVAL, "%s is from a big-endian machine; read it there", path);
	if (header.size == PIPE_HEADER_SIZE && file->size >= PIPE_HEADER_SIZE)
		return true;
	if (whole)
		events_read(file, &header);
	if (!file->events->len)
		return fail(error, EINVAL,
			    "%s is cut or damaged within its header, so no sample can be recovered",
			    path);
	records_locate(file, &header);
	return true;
}

void perf_file_clear(struct perf_file *file)
{
	g_hash_table_unref(file->events_by_id);
	g_ptr_array_unref(file->events);
	g_hash_table_unref(file->build_ids);
	g_free(file->host);
	g_free(file->release);
	g_free(file->machine);
}

void perf_file_learn(struct perf_file *file, const struct perf_event_header *header)
{
	struct span record = { (const uint8_t *)header, header->size };
	struct span body = { (const uint8_t *)(header + 1), header->size - sizeof(*header) };
	uint64_t feature;

	if (header->type == OWN_RECORD_ATTR && body.size >= PERF_ATTR_SIZE_VER0) {
		struct span attr =
			span_take(&body, ((const struct perf_event_attr *)body.bytes)->size);

		event_add(file, attr, body);
	} else if (header->type == OWN_RECORD_BUILD_ID) {
		build_ids_read(file, record);
	} else if (header->type == OWN_RECORD_FEATURE &&
		   span_read(&body, &feature, sizeof(feature))) {
		feature_read(file, feature, body);
	}
}

const struct perf_file_event *perf_file_event_of(const struct perf_file *file,
						 const struct perf_event_header *header)
{
	const struct perf_file_event *first = file->events->len ? file->events->pdata[0] : NULL;

	if (file->events->len < 2)
		return first;

	/* The records that perf makes up for what was already there have the id 0. */
	uint64_t id = perf_record_id(&first->attr, header);

	return g_hash_table_lookup(file->events_by_id, GSIZE_TO_POINTER(id)) ?: first;
}
