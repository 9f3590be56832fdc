/* Seeded property tests of the recording: round trip, any prefix, any flipped byte. */
#include "core/fields.h"
#include "core/files.h"
#include "core/recording/reader.h"
#include "core/recording/writer.h"
#include "reports/event_log.h"

#include "tests/unit/unit.h"

#include <unistd.h>

#define SPANS 4
#define CHUNKS_A_SPAN 3
#define EVENTS_A_CHUNK 6
#define EVENTS_A_SPAN (CHUNKS_A_SPAN * EVENTS_A_CHUNK)

/* Events as JSON lines, which show every field. */
struct listing {
	struct event_log *log;
	GPtrArray *lines;
	unsigned damages;
	unsigned copies;
};

struct written {
	GBytes *bytes;
	struct listing listing;
	GArray *sizes; /* of the file, once each chunk was in it */
};

static void line_add(void *context, const struct event *event)
{
	struct listing *listing = context;

	listing->damages += event->type == EVENT_DAMAGE;
	listing->copies += event->holder != 0;
	if (event->type == EVENT_DAMAGE || event->holder)
		return;

	GString *line = g_string_new(NULL);

	event_log_json(listing->log, event, line);
	g_string_append_printf(line, "%" G_GUINT64_FORMAT " %d", event->time,
			       event->stack ? (int)event->stack->end : -1);
	g_ptr_array_add(listing->lines, g_string_free(line, false));
}

static struct listing listing_new(void)
{
	return (struct listing){ event_log_new(), g_ptr_array_new_with_free_func(g_free) };
}

static void listing_clear(struct listing *listing)
{
	event_log_free(listing->log);
	g_ptr_array_unref(listing->lines);
}

static const char *string_pick(GRand *random)
{
	static const char *const strings[] = { "", "orders", "/usr/lib/libc.so.6", "\xff\n\"",
					       NULL };

	return strings[g_rand_int_range(random, 0, G_N_ELEMENTS(strings))];
}

static uint64_t number_pick(GRand *random)
{
	uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);

	return (int64_t)bits >> g_rand_int_range(random, 0, 64);
}

static const struct frame *frame_pick(GRand *random)
{
	return frame_intern(module_intern(string_pick(random), NULL),
			    g_rand_boolean(random) ? 7 : number_pick(random), string_pick(random));
}

static const struct stack *stack_pick(GRand *random)
{
	struct stack *stack = stack_new(g_rand_int_range(random, 0, 4),
					g_rand_int_range(random, 0, STACK_END_COUNT));

	for (uint32_t i = 0; i < stack->depth; i++)
		stack->frames[i] = frame_pick(random);
	return stack;
}

static const struct identity *identity_pick(GRand *random)
{
	const char *words[] = { string_pick(random), "-9", NULL };
	struct identity draft = IDENTITY_UNKNOWN;

	draft.pid = number_pick(random);
	draft.uid = number_pick(random);
	draft.comm = string_pick(random);
	draft.cmdline = words;
	draft.parent = g_rand_boolean(random) ? identity_pick(random) : NULL;

	const struct identity *identity = identity_new(&draft);

	identity_unref(draft.parent);
	return identity;
}

static void random_event_write(GRand *random, uint64_t id, bool sample, struct writer *writer,
			       struct listing *listing)
{
	static const char *const list[] = { "a", "", "b c", NULL };
	enum event_type type = sample ? EVENT_SAMPLE : g_rand_int_range(random, 0, EVENT_DAMAGE);
	struct event event =
		event_blank(type, FROM_BPF, (uint64_t)g_rand_int(random) * NS_PER_US, 0, 0);
	const struct identity *identity = identity_pick(random);
	const struct stack *stack = stack_pick(random);

	event.id = sample ? 0 : id;
	for (size_t i = 0; i < event_schemas[type].count; i++) {
		const struct field *field = &event_schemas[type].fields[i];
		const void *pointers[] = { [FIELD_STRING] = string_pick(random),
					   [FIELD_LIST] = list,
					   [FIELD_IDENTITY] = identity,
					   [FIELD_FRAME] = frame_pick(random),
					   [FIELD_STACK] = stack };

		if (!sample && g_rand_boolean(random))
			continue;
		if (field->kind >= FIELD_STRING)
			field_set_pointer(&event, field, pointers[field->kind]);
		else
			field_set_number(&event, field,
					 field->names ? number_pick(random) % field->name_count
						      : number_pick(random));
	}
	event.holder = 0;
	writer_add(writer, &event);
	line_add(listing, &event);
	identity_unref(identity);
	stack_unref(stack);
}

static void state_restate(void *context, struct event_sink sink)
{
	struct event copy = event_blank(EVENT_START, FROM_RECORDER, 1, 1, 0);

	copy.holder = HOLDER_RECORDING;
	event_emit(sink, &copy);
}

static struct written recording_write(uint32_t seed, bool samples)
{
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
	g_autofree char *path = g_build_filename(folder, "test.swr", NULL);
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct writer *writer = writer_open(&(struct writer_options){ path, state_restate }, NULL);
	struct written written = { NULL, listing_new(),
				   g_array_new(false, false, sizeof(uint64_t)) };

	assert_non_null(writer);
	for (uint64_t id = 1; id <= SPANS * EVENTS_A_SPAN; id++) {
		if (id > 1 && id % EVENTS_A_SPAN == 1)
			writer_checkpoint(writer);
		random_event_write(random, id, samples, writer, &written.listing);
		if (id % EVENTS_A_CHUNK)
			continue;
		assert_true(writer_tick(writer, NULL));
		while (writer_backlog(writer))
			g_thread_yield();

		uint64_t size = writer_size(writer);
		g_array_append_val(written.sizes, size);
	}
	assert_true(writer_close(writer, NULL));
	written.bytes = input_load(path, NULL);
	unlink(path);
	rmdir(folder);
	return written;
}

static void written_clear(struct written *written)
{
	g_bytes_unref(written->bytes);
	listing_clear(&written->listing);
	g_array_unref(written->sizes);
}

static struct listing bytes_list(const void *data, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new(data, size);
	struct listing listing = listing_new();

	assert_true(recording_parse("test", bytes, RECORDING_EVENTS | RECORDING_SAMPLES,
				    (struct event_sink){ line_add, &listing }, NULL));
	return listing;
}

static void lines_compare(const struct listing *read, size_t from, const struct listing *written,
			  size_t at, size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_string_equal(read->lines->pdata[from + i], written->lines->pdata[at + i]);
}

static void everything_comes_back(void **state)
{
	for (uint32_t seed = 0; seed < 60; seed++) {
		struct written written = recording_write(seed, seed % 4 == 0);
		struct listing read = bytes_list(g_bytes_get_data(written.bytes, NULL),
						 g_bytes_get_size(written.bytes));

		assert_int_equal(read.lines->len, written.listing.lines->len);
		lines_compare(&read, 0, &written.listing, 0, read.lines->len);
		assert_int_equal(read.damages, 0);
		/* With only samples, a checkpoint is the first thing that the events have. */
		assert_int_equal(read.copies, seed % 4 == 0);
		listing_clear(&read);
		written_clear(&written);
	}
}

static void every_prefix_yields_every_whole_chunk(void **state)
{
	struct written written = recording_write(1, false);
	size_t chunks = 0;

	for (size_t size = 1; size < g_bytes_get_size(written.bytes); size++) {
		struct listing read = bytes_list(g_bytes_get_data(written.bytes, NULL), size);

		chunks += chunks < written.sizes->len &&
			  g_array_index(written.sizes, uint64_t, chunks) <= size;
		assert_int_equal(read.lines->len, chunks * EVENTS_A_CHUNK);
		lines_compare(&read, 0, &written.listing, 0, read.lines->len);
		assert_int_equal(read.damages, 1);
		listing_clear(&read);
	}
	written_clear(&written);
}

static void a_flipped_byte_costs_at_most_its_span(void **state)
{
	struct written written = recording_write(2, false);
	size_t size = g_bytes_get_size(written.bytes), total = written.listing.lines->len,
	       chunk = 0;
	g_autofree uint8_t *data = g_memdup2(g_bytes_get_data(written.bytes, NULL), size);

	for (size_t at = 0; at < size; at++) {
		chunk += chunk < written.sizes->len &&
			 g_array_index(written.sizes, uint64_t, chunk) <= at;
		data[at] ^= 1 << at % 8;

		struct listing read = bytes_list(data, size);
		size_t before = chunk * EVENTS_A_CHUNK;
		size_t after = total - MIN(total, (chunk / CHUNKS_A_SPAN + 1) * EVENTS_A_SPAN);

		assert_in_range(read.lines->len, before + after, total);
		lines_compare(&read, 0, &written.listing, 0, before);
		lines_compare(&read, read.lines->len - after, &written.listing, total - after,
			      after);
		assert_true(read.damages > 0);
		assert_int_equal(read.copies, after && read.lines->len < total);
		listing_clear(&read);
		data[at] ^= 1 << at % 8;
	}
	written_clear(&written);
}

static void kind_count(void *context, const struct event *event)
{
	((unsigned *)context)[event->type]++;
}

static void one_long_argument_over_and_over_stays_within_the_limits(void **state)
{
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
	g_autofree char *path = g_build_filename(folder, "test.swr", NULL);
	g_autofree char *argument = g_strnfill(120000, 'x');
	struct writer *writer = writer_open(&(struct writer_options){ path }, NULL);
	unsigned counts[EVENT_TYPE_COUNT] = { 0 };

	for (pid_t pid = 1; pid <= 2500; pid++) {
		struct event event = event_blank(EVENT_EXEC, FROM_PTRACE, pid, pid, pid);

		event.id = pid;
		event.exec.identity = identity_new(&(struct identity){
			.pid = pid, .cmdline = (const char *[]){ argument, NULL } });
		writer_add(writer, &event);
		identity_unref(event.exec.identity);
	}
	assert_true(writer_close(writer, NULL));

	g_autoptr(GBytes) bytes = input_load(path, NULL);

	unlink(path);
	rmdir(folder);
	assert_true(recording_parse(path, bytes, RECORDING_EVENTS,
				    (struct event_sink){ kind_count, counts }, NULL));
	assert_int_equal(counts[EVENT_EXEC], 2500);
	assert_int_equal(counts[EVENT_DAMAGE], 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(everything_comes_back),
		cmocka_unit_test(every_prefix_yields_every_whole_chunk),
		cmocka_unit_test(a_flipped_byte_costs_at_most_its_span),
		cmocka_unit_test(one_long_argument_over_and_over_stays_within_the_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
