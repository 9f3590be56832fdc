/* Encodes each event as its differences from the last of its type, with dictionaries. */
#include "core/fields.h"
#include "core/number_map.h"
#include "core/recording/codec.h"
#include "core/recording/format.h"

#define VARINT_MAX 10

struct last_event {
	uint64_t values[FIELDS_MAX];
};

/* Entries are numbered from 1 here, so that 0 is none. */
struct encoder {
	GByteArray *records;
	GByteArray *times;
	uint64_t id;
	uint64_t time;
	struct last_event last[EVENT_TYPE_COUNT];
	GHashTable *string_numbers;
	GPtrArray *strings;
	uint64_t list_count;
	size_t list_bytes;
	struct number_map modules;
	GArray *frames; /* of uint32_t, by the frame's own number */
	uint32_t frame_count;
	struct number_map functions;    /* their strings' references, by interned name */
	struct number_map last_offsets; /* by those references */
	/*
	 * Most nodes are made right after their caller's, and are found beside it: `chain` has
	 * their frame's number plus 1 at their caller's index. The rest are in `branches`, by both.
	 */
	GArray *chain;
	struct number_map branches;
	struct number_map identities;
	GPtrArray *kept_identities; /* so that their addresses are not reused */
	/* The stack before, with its nodes from the root: the next one usually shares most. */
	const struct frame *path[STACK_DEPTH_MAX];
	uint32_t path_nodes[STACK_DEPTH_MAX];
	uint32_t path_depth;
};

struct encoder *encoder_new(void)
{
	struct encoder *encoder = g_new0(struct encoder, 1);

	encoder->records = g_byte_array_new();
	encoder->chain = g_array_new(true, false, sizeof(uint32_t));
	encoder->frames = g_array_new(false, true, sizeof(uint32_t));
	encoder->times = g_byte_array_new();
	encoder->string_numbers = g_hash_table_new(g_str_hash, g_str_equal);
	encoder->strings = g_ptr_array_new_with_free_func(g_free);
	encoder->kept_identities = g_ptr_array_new_with_free_func((GDestroyNotify)identity_unref);
	return encoder;
}

void encoder_free(struct encoder *encoder)
{
	if (!encoder)
		return;
	g_byte_array_unref(encoder->records);
	g_byte_array_unref(encoder->times);
	g_hash_table_unref(encoder->string_numbers);
	g_ptr_array_unref(encoder->strings);
	g_ptr_array_unref(encoder->kept_identities);
	number_map_clear(&encoder->modules);
	g_array_unref(encoder->frames);
	number_map_clear(&encoder->functions);
	number_map_clear(&encoder->last_offsets);
	g_array_unref(encoder->chain);
	number_map_clear(&encoder->branches);
	number_map_clear(&encoder->identities);
	g_free(encoder);
}

static uint8_t *varint_put(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	return at;
}

static void varint_append(GByteArray *bytes, uint64_t value)
{
	uint8_t buffer[VARINT_MAX];

	g_byte_array_append(bytes, buffer, varint_put(buffer, value) - buffer);
}

static void record_add(struct encoder *encoder, unsigned tag, const void *body, size_t size)
{
	uint8_t head[2 * VARINT_MAX];

	g_byte_array_append(encoder->records, head, varint_put(varint_put(head, tag), size) - head);
	g_byte_array_append(encoder->records, body, size);
}

static void record_add_numbers(struct encoder *encoder, unsigned tag, const uint64_t *numbers,
			       size_t count)
{
	uint8_t small[32 * VARINT_MAX];
	g_autofree uint8_t *large = count > 32 ? g_malloc(count * VARINT_MAX) : NULL;
	uint8_t *body = large ?: small, *at = body;

	for (size_t i = 0; i < count; i++)
		at = varint_put(at, numbers[i]);
	record_add(encoder, tag, body, at - body);
}

static uint64_t reference(uint64_t number)
{
	return number ? number - 1 + REFERENCE_FIRST : REFERENCE_NONE;
}

static uint64_t string_reference(struct encoder *encoder, const char *string)
{
	if (!string)
		return REFERENCE_NONE;

	uint64_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(encoder->string_numbers, string));

	if (!number) {
		char *kept = g_strdup(string);

		g_ptr_array_add(encoder->strings, kept);
		number = encoder->strings->len;
		g_hash_table_insert(encoder->string_numbers, kept, GSIZE_TO_POINTER(number));
		record_add(encoder, RECORD_STRING, string, strnlen(string, STRING_MAX));
	}
	return reference(number);
}

static uint64_t list_reference(struct encoder *encoder, const char *const *list)
{
	if (!list)
		return REFERENCE_NONE;

	g_autoptr(GArray) words = g_array_new(false, false, sizeof(uint64_t));

	for (size_t bytes = 0; *list && bytes < LIST_BYTES_MAX; list++) {
		size_t size = strlen(*list) + 1;

		bytes += size;
		encoder->list_bytes += size;

		uint64_t word = string_reference(encoder, bytes < LIST_BYTES_MAX ? *list : "...");
		g_array_append_val(words, word);
	}
	record_add_numbers(encoder, RECORD_LIST, (uint64_t *)words->data, words->len);
	return reference(++encoder->list_count);
}

static uint64_t module_reference(struct encoder *encoder, const struct module *module)
{
	uint64_t number = number_map_get(&encoder->modules, (uintptr_t)module);

	if (!number) {
		uint64_t body[2];

		body[0] = string_reference(encoder, module->path);
		body[1] = string_reference(encoder, module->build_id);
		record_add_numbers(encoder, RECORD_MODULE, body, G_N_ELEMENTS(body));
		number = encoder->modules.count + 1;
		number_map_set(&encoder->modules, (uintptr_t)module, number);
	}
	return reference(number);
}

static uint64_t function_reference(struct encoder *encoder, const char *function)
{
	uint64_t known = number_map_get(&encoder->functions, (uintptr_t)function);

	if (!known && function) {
		known = string_reference(encoder, function);
		number_map_set(&encoder->functions, (uintptr_t)function, known);
	}
	return known;
}

/* Appends a frame's reference, or its definition, to the body of a stack record. */
static uint64_t *frame_put(struct encoder *encoder, uint64_t *at, const struct frame *frame)
{
	if (frame->number >= encoder->frames->len)
		g_array_set_size(encoder->frames, frame->number + frame->number / 4 + 1);

	uint32_t *number = &g_array_index(encoder->frames, uint32_t, frame->number);

	*at++ = reference(*number);
	if (*number)
		return at;

	uint64_t function = function_reference(encoder, frame->function);

	*at++ = function;
	*at++ = module_reference(encoder, frame->module);
	*at++ = zigzag(frame->offset - number_map_get(&encoder->last_offsets, function));
	number_map_set(&encoder->last_offsets, function, frame->offset | 1);
	*number = ++encoder->frame_count;
	return at;
}

static uint64_t node_find(const struct encoder *encoder, uint64_t caller, const struct frame *frame)
{
	if (g_array_index(encoder->chain, uint32_t, caller) == frame->number + 1)
		return caller + 1;
	return number_map_get(&encoder->branches, caller << 32 | frame->number);
}

static uint64_t node_add(struct encoder *encoder, uint64_t caller, const struct frame *frame)
{
	uint32_t link = caller == encoder->chain->len ? frame->number + 1 : 0;

	g_array_append_val(encoder->chain, link);
	if (!link)
		number_map_set(&encoder->branches, caller << 32 | frame->number,
			       encoder->chain->len);
	return encoder->chain->len;
}

static uint64_t node_reference(struct encoder *encoder, const struct frame *const *frames,
			       uint32_t depth)
{
	uint64_t body[1 + 4 * STACK_DEPTH_MAX], *at = body;
	uint32_t level = 0;

	depth = MIN(depth, STACK_DEPTH_MAX);
	while (level < MIN(depth, encoder->path_depth) &&
	       encoder->path[level] == frames[depth - 1 - level])
		level++;

	uint64_t node = level ? encoder->path_nodes[level - 1] : 0;

	for (; level < depth; level++) {
		const struct frame *frame = frames[depth - 1 - level];
		uint64_t known = at == body ? node_find(encoder, node, frame) : 0;

		if (!known) {
			if (at == body)
				*at++ = reference(node);
			at = frame_put(encoder, at, frame);
			known = node_add(encoder, node, frame);
		}
		encoder->path[level] = frame;
		encoder->path_nodes[level] = node = known;
	}
	encoder->path_depth = depth;
	if (at == body)
		return reference(node);
	record_add_numbers(encoder, RECORD_STACK, body, at - body);
	return REFERENCE_NEWEST;
}

static uint64_t identity_reference(struct encoder *encoder, const struct identity *identity)
{
	if (!identity)
		return REFERENCE_NONE;

	uint64_t number = number_map_get(&encoder->identities, (uintptr_t)identity);

	if (number)
		return reference(number);

	uint64_t body[10] = { zigzag(identity->pid), zigzag(identity->inner_pid),
			      identity->start_time, identity->uid, identity->login_uid };

	body[5] = string_reference(encoder, identity->comm);
	body[6] = string_reference(encoder, identity->exe);
	body[7] = list_reference(encoder, identity->cmdline);
	body[8] = string_reference(encoder, identity->cgroup);
	body[9] = identity_reference(encoder, identity->parent);
	record_add_numbers(encoder, RECORD_IDENTITY, body, G_N_ELEMENTS(body));
	g_ptr_array_add(encoder->kept_identities, (void *)identity_ref(identity));
	number_map_set(&encoder->identities, (uintptr_t)identity, encoder->kept_identities->len);
	return reference(encoder->kept_identities->len);
}

static uint64_t pointer_value(struct encoder *encoder, enum field_kind kind, const void *pointer,
			      uint64_t last)
{
	const struct frame *frame = pointer;
	const struct stack *stack = pointer;

	switch (kind) {
	case FIELD_STRING:
		if (last && g_str_equal(encoder->strings->pdata[last - REFERENCE_FIRST], pointer))
			return last;
		return string_reference(encoder, pointer);
	case FIELD_LIST:
		return list_reference(encoder, pointer);
	case FIELD_IDENTITY:
		return identity_reference(encoder, pointer);
	case FIELD_FRAME:
		/* By number, since the event's stack may define newer nodes. */
		node_reference(encoder, &frame, 1);
		return reference(encoder->path_nodes[0]);
	default:
		return 1 + (node_reference(encoder, stack->frames, stack->depth) << STACK_END_BITS |
			    stack->end);
	}
}

static uint64_t field_value(struct encoder *encoder, const struct event *event,
			    const struct field *field, uint64_t last)
{
	if (field->kind <= FIELD_OPTIONAL)
		return zigzag(field_number(event, field));
	if (field->kind < FIELD_STRING)
		return field_number(event, field);

	const void *pointer = field_pointer(event, field);
	return pointer ? pointer_value(encoder, field->kind, pointer, last) : REFERENCE_NONE;
}

void encoder_add(struct encoder *encoder, const struct event *event)
{
	const struct event_schema *schema = &event_schemas[event->type];
	uint64_t *last = encoder->last[event->type].values;
	uint64_t changed = 0;

	/* The stack is the first field, and goes last here so that its node is the newest. */
	for (size_t i = schema->count; i--;) {
		uint64_t value = field_value(encoder, event, &schema->fields[i], last[i]);

		changed |= (uint64_t)(value != last[i]) << i;
		last[i] = value;
	}

	bool is_sample = event->type == EVENT_SAMPLE;
	bool id_jumps = !is_sample && event->id != encoder->id + 1;
	uint8_t body[(FIELDS_MAX + 2) * VARINT_MAX];
	uint8_t *at = varint_put(body, changed << 1 | id_jumps);

	if (id_jumps)
		at = varint_put(at, zigzag(event->id - encoder->id));
	if (!is_sample)
		encoder->id = event->id;
	for (; changed; changed &= changed - 1)
		at = varint_put(at, last[__builtin_ctzll(changed)]);
	record_add(encoder, RECORD_EVENT + event->type, body, at - body);

	uint64_t time = is_sample ? event->time / NS_PER_US : event->time;

	varint_append(encoder->times, zigzag(time - encoder->time));
	encoder->time = time;
}

size_t encoder_pending(const struct encoder *encoder)
{
	return encoder->records->len + encoder->times->len;
}

size_t encoder_list_bytes(const struct encoder *encoder)
{
	return encoder->list_bytes;
}

/* Times are noise, and would break up the repetition in the records, so they go apart. */
GBytes *encoder_take(struct encoder *encoder)
{
	GByteArray *block = g_byte_array_sized_new(encoder_pending(encoder) + VARINT_MAX);

	varint_append(block, encoder->records->len);
	g_byte_array_append(block, encoder->records->data, encoder->records->len);
	g_byte_array_append(block, encoder->times->data, encoder->times->len);
	g_byte_array_set_size(encoder->records, 0);
	g_byte_array_set_size(encoder->times, 0);
	return g_byte_array_free_to_bytes(block);
}
