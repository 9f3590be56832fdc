/* Decodes blocks of records, trusting none of their bytes. */
#include "core/fields.h"
#include "core/number_map.h"
#include "core/recording/codec.h"
#include "core/recording/format.h"

/* Stacks are kept for reuse up to this many frames in all. */
#define CACHED_FRAMES_MAX (4U << 20)

/* What a dictionary entry costs beside its text. */
#define ENTRY_BYTES 64

/* The work of handling an event, as that of hashing or copying so many bytes. */
#define EVENT_WORK 1024

struct cursor {
	const uint8_t *at;
	const uint8_t *end;
};

struct node {
	const struct frame *frame;
	const struct stack *stack;
	uint32_t caller; /* counted from 1 */
	uint32_t depth;
};

struct decoder {
	bool failed;
	uint64_t id;
	uint64_t time;
	/* The last event of each type, whose fields stand until changed. */
	struct event last[EVENT_TYPE_COUNT];
	uint64_t last_stacks[EVENT_TYPE_COUNT];
	uint32_t field_sizes[EVENT_TYPE_COUNT][FIELDS_MAX]; /* of their texts */
	size_t text_sizes[EVENT_TYPE_COUNT];
	GPtrArray *strings, *lists, *modules, *frames, *identities;
	struct node *nodes;
	uint32_t node_count;
	uint32_t node_room;
	struct number_map last_offsets;
	const struct stack *empty_stacks[STACK_END_COUNT];
	size_t bytes;
	size_t cached_frames;
	int64_t allowance;
};

static void stacks_forget(struct decoder *decoder)
{
	for (size_t i = 0; i < decoder->node_count; i++)
		if (decoder->nodes[i].stack)
			stack_unref(g_steal_pointer(&decoder->nodes[i].stack));
	decoder->cached_frames = 0;
}

struct decoder *decoder_new(void)
{
	struct decoder *decoder = g_new0(struct decoder, 1);

	decoder->strings = g_ptr_array_new_with_free_func(g_free);
	decoder->lists = g_ptr_array_new_with_free_func(g_free);
	decoder->modules = g_ptr_array_new();
	decoder->frames = g_ptr_array_new();
	decoder->identities = g_ptr_array_new_with_free_func((GDestroyNotify)identity_unref);
	for (int end = 0; end < STACK_END_COUNT; end++)
		decoder->empty_stacks[end] = stack_new(0, end);
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	g_ptr_array_unref(decoder->strings);
	g_ptr_array_unref(decoder->lists);
	g_ptr_array_unref(decoder->modules);
	g_ptr_array_unref(decoder->frames);
	stacks_forget(decoder);
	g_free(decoder->nodes);
	g_ptr_array_unref(decoder->identities);
	number_map_clear(&decoder->last_offsets);
	for (int end = 0; end < STACK_END_COUNT; end++)
		stack_unref(decoder->empty_stacks[end]);
	g_free(decoder);
}

static bool require(struct decoder *decoder, bool condition)
{
	decoder->failed |= !condition;
	return !decoder->failed;
}

static bool spend(struct decoder *decoder, size_t work)
{
	decoder->allowance -= work;
	return require(decoder, decoder->allowance >= 0);
}

static bool charge(struct decoder *decoder, size_t bytes)
{
	decoder->bytes += bytes + ENTRY_BYTES;
	return spend(decoder, bytes + ENTRY_BYTES) &&
	       require(decoder, decoder->bytes <= DICTIONARY_BYTES_MAX);
}

static uint64_t varint_get(struct decoder *decoder, struct cursor *cursor)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		uint8_t byte = *cursor->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	decoder->failed = true;
	return 0;
}

/* Takes a length and that many bytes. */
static struct cursor part_get(struct decoder *decoder, struct cursor *cursor)
{
	uint64_t size = varint_get(decoder, cursor);

	if (!require(decoder, size <= (uint64_t)(cursor->end - cursor->at)))
		size = 0;
	cursor->at += size;
	return (struct cursor){ cursor->at - size, cursor->at };
}

/* Which of `count` entries is meant, counted from 1; or 0. */
static uint32_t entry_number(struct decoder *decoder, uint32_t count, uint64_t reference)
{
	uint64_t index = reference == REFERENCE_NEWEST ? count - 1ULL : reference - REFERENCE_FIRST;

	return reference != REFERENCE_NONE && require(decoder, index < count) ? index + 1 : 0;
}

static void *entry_find(struct decoder *decoder, GPtrArray *entries, uint64_t reference)
{
	uint32_t number = entry_number(decoder, entries->len, reference);

	return number ? entries->pdata[number - 1] : NULL;
}

static struct node *node_find(struct decoder *decoder, uint64_t reference)
{
	uint32_t number = entry_number(decoder, decoder->node_count, reference);

	return number ? &decoder->nodes[number - 1] : NULL;
}

static void *entry_get(struct decoder *decoder, GPtrArray *entries, struct cursor *cursor)
{
	return entry_find(decoder, entries, varint_get(decoder, cursor));
}

/* For a string that will be copied or hashed, so that short references can't cost without end. */
static const char *string_get(struct decoder *decoder, struct cursor *cursor)
{
	const char *string = entry_get(decoder, decoder->strings, cursor);

	return string && charge(decoder, strlen(string)) ? string : NULL;
}

static void list_define(struct decoder *decoder, struct cursor body)
{
	GPtrArray *words = g_ptr_array_new();

	while (body.at < body.end && !decoder->failed)
		g_ptr_array_add(words, (void *)string_get(decoder, &body));
	g_ptr_array_add(words, NULL);
	g_ptr_array_add(decoder->lists, g_ptr_array_free(words, false));
}

static void module_define(struct decoder *decoder, struct cursor body)
{
	const char *path = string_get(decoder, &body);
	const char *build_id = string_get(decoder, &body);

	g_ptr_array_add(decoder->modules, (void *)module_intern(path, build_id));
}

static const struct frame *frame_get(struct decoder *decoder, struct cursor *body)
{
	const struct frame *frame = entry_get(decoder, decoder->frames, body);

	if (frame)
		return frame;

	uint64_t function = varint_get(decoder, body);
	const char *name = entry_find(decoder, decoder->strings, function);
	const struct module *module = entry_get(decoder, decoder->modules, body);
	uint64_t offset = unzigzag(varint_get(decoder, body)) +
			  number_map_get(&decoder->last_offsets, function);

	if (!require(decoder, module) || !charge(decoder, 0) || !spend(decoder, strlen(name ?: "")))
		return NULL;
	number_map_set(&decoder->last_offsets, function, offset | 1);
	frame = frame_intern(module, offset, name);
	g_ptr_array_add(decoder->frames, (void *)frame);
	return frame;
}

static void stack_define(struct decoder *decoder, struct cursor body)
{
	uint32_t caller = entry_number(decoder, decoder->node_count, varint_get(decoder, &body));
	uint32_t depth = caller ? decoder->nodes[caller - 1].depth : 0;

	while (body.at < body.end) {
		struct node node = { frame_get(decoder, &body), NULL, caller, ++depth };

		if (!require(decoder, depth <= STACK_DEPTH_MAX) || !charge(decoder, 0))
			return;
		if (decoder->node_count == decoder->node_room) {
			decoder->node_room = 2 * decoder->node_room ?: 64;
			decoder->nodes = g_renew(struct node, decoder->nodes, decoder->node_room);
		}
		decoder->nodes[decoder->node_count++] = node;
		caller = decoder->node_count;
	}
}

static void identity_define(struct decoder *decoder, struct cursor body)
{
	struct identity draft = IDENTITY_UNKNOWN;
	int ancestors = 0;

	draft.pid = unzigzag(varint_get(decoder, &body));
	draft.inner_pid = unzigzag(varint_get(decoder, &body));
	draft.start_time = varint_get(decoder, &body);
	draft.uid = varint_get(decoder, &body);
	draft.login_uid = varint_get(decoder, &body);
	draft.comm = string_get(decoder, &body);
	draft.exe = string_get(decoder, &body);
	draft.cmdline = entry_get(decoder, decoder->lists, &body);
	draft.cgroup = string_get(decoder, &body);
	draft.parent = entry_get(decoder, decoder->identities, &body);
	for (const char *const *word = draft.cmdline; word && *word; word++)
		charge(decoder, strlen(*word));
	for (const struct identity *at = draft.parent; at; at = at->parent)
		ancestors++;
	/* A longer line than any source reports is cut, so that nobody recurses without end. */
	if (ancestors > 4 * ANCESTORS_MAX)
		draft.parent = NULL;
	if (!decoder->failed)
		g_ptr_array_add(decoder->identities, (void *)identity_new(&draft));
}

static const struct stack *stack_find(struct decoder *decoder, uint64_t value)
{
	if (value-- == REFERENCE_NONE)
		return NULL;

	struct node *node = node_find(decoder, value >> STACK_END_BITS);
	enum stack_end end = MIN(value % (1 << STACK_END_BITS), STACK_END_COUNT - 1);

	if (!node)
		return decoder->empty_stacks[end];
	if (node->stack && node->stack->end == end)
		return node->stack;
	decoder->cached_frames += node->depth;
	if (decoder->cached_frames > CACHED_FRAMES_MAX)
		stacks_forget(decoder);

	struct stack *stack = stack_new(node->depth, end);
	const struct frame **frame = stack->frames;

	for (uint32_t at = node - decoder->nodes + 1; at; at = decoder->nodes[at - 1].caller)
		*frame++ = decoder->nodes[at - 1].frame;
	stack_unref(node->stack);
	return node->stack = stack;
}

/* A text that stands unchanged takes no room in a block, but is copied with each event. */
static void text_decode(struct decoder *decoder, struct event *event, const struct field *field,
			uint64_t value)
{
	bool list = field->kind == FIELD_LIST;
	const void *text = entry_find(decoder, list ? decoder->lists : decoder->strings, value);
	uint32_t *size =
		&decoder->field_sizes[event->type][field - event_schemas[event->type].fields];

	field_set_pointer(event, field, text);
	decoder->text_sizes[event->type] -= *size;
	*size = text && !list ? strlen(text) : 0;
	for (const char *const *word = list ? text : NULL; word && *word; word++)
		*size += strlen(*word) + ENTRY_BYTES;
	decoder->text_sizes[event->type] += *size;
}

static void field_decode(struct decoder *decoder, struct event *event, const struct field *field,
			 uint64_t value)
{
	const struct node *node;

	switch (field->kind) {
	case FIELD_SIGNED:
	case FIELD_OPTIONAL:
		field_set_number(event, field, unzigzag(value));
		break;
	case FIELD_ENUM:
		field_set_number(event, field, require(decoder, value < field->name_count) * value);
		break;
	case FIELD_STRING:
	case FIELD_LIST:
		text_decode(decoder, event, field, value);
		break;
	case FIELD_IDENTITY:
		field_set_pointer(event, field, entry_find(decoder, decoder->identities, value));
		break;
	case FIELD_FRAME:
		node = node_find(decoder, value);
		field_set_pointer(event, field, node ? node->frame : NULL);
		break;
	case FIELD_STACK:
		decoder->last_stacks[event->type] = value;
		break;
	default:
		field_set_number(event, field, value);
	}
}

static void event_decode(struct decoder *decoder, uint64_t type, struct cursor body,
			 struct event_sink sink)
{
	uint64_t changed = varint_get(decoder, &body);

	if (changed & 1)
		decoder->id += unzigzag(varint_get(decoder, &body));
	else if (type != EVENT_SAMPLE)
		decoder->id++;
	/* Types and trailing fields that a later writer added are skipped. */
	if (type >= EVENT_TYPE_COUNT)
		return;

	const struct event_schema *schema = &event_schemas[type];
	struct event *event = &decoder->last[type];

	event->type = type;
	for (changed = changed >> 1 & ((1ULL << schema->count) - 1); changed;
	     changed &= changed - 1)
		field_decode(decoder, event, &schema->fields[__builtin_ctzll(changed)],
			     varint_get(decoder, &body));
	event->id = type == EVENT_SAMPLE ? 0 : decoder->id;
	event->time = type == EVENT_SAMPLE ? decoder->time * NS_PER_US : decoder->time;
	event->stack = stack_find(decoder, decoder->last_stacks[type]);
	if (require(decoder, event->stack || type != EVENT_SAMPLE) &&
	    spend(decoder, decoder->text_sizes[type]))
		event_emit(sink, event);
}

bool decoder_run_within(struct decoder *decoder, const void *block, size_t size,
			struct event_sink sink, int64_t *allowance)
{
	struct cursor times = { block, (const uint8_t *)block + size };
	struct cursor records = part_get(decoder, &times);

	decoder->allowance = *allowance - size;
	while (records.at < records.end) {
		uint64_t tag = varint_get(decoder, &records);
		struct cursor body = part_get(decoder, &records);
		size_t length = body.end - body.at;

		if (!spend(decoder, tag >= RECORD_EVENT ? EVENT_WORK : 0))
			break;
		if (tag >= RECORD_EVENT) {
			decoder->time += unzigzag(varint_get(decoder, &times));
			event_decode(decoder, tag - RECORD_EVENT, body, sink);
		} else if (!charge(decoder, length)) {
			break;
		} else if (tag == RECORD_STRING && require(decoder, length <= STRING_MAX)) {
			g_ptr_array_add(decoder->strings, g_strndup((const char *)body.at, length));
		} else if (tag == RECORD_LIST) {
			list_define(decoder, body);
		} else if (tag == RECORD_MODULE) {
			module_define(decoder, body);
		} else if (tag == RECORD_STACK) {
			stack_define(decoder, body);
		} else if (tag == RECORD_IDENTITY) {
			identity_define(decoder, body);
		}
	}
	*allowance = decoder->allowance;
	return !decoder->failed;
}

bool decoder_run(struct decoder *decoder, const void *block, size_t size, struct event_sink sink)
{
	return decoder_run_within(decoder, block, size, sink, &(int64_t){ INT64_MAX });
}
