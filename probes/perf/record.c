/* The layout of perf records, as perf_event_open(2) gives it. */
#include "probes/perf/record.h"

#include "probes/perf/registers.h"

#include <sys/sysmacros.h>

#define WORD sizeof(uint64_t)
#define BUILD_ID_MAX 20
#define BRANCH_WORDS 3
#define BRANCH_COUNTERS (1U << 19) /* PERF_SAMPLE_BRANCH_COUNTERS, from Linux 6.8 */

/* The one-word fields that precede a sample's id, and those that end the other records. */
#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define BEFORE_ID (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define TRAILER_FROM_ID \
	(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* Reads past the end give zeros and set `overrun`. */
struct cursor {
	const uint64_t *at;
	size_t left;
	bool overrun;
};

static struct cursor cursor_at_body(const struct perf_event_header *header)
{
	return (struct cursor){ (const uint64_t *)(header + 1), MAX(header->size / WORD, 1) - 1 };
}

static const uint64_t *words_take(struct cursor *cursor, uint64_t count)
{
	const uint64_t *words = cursor->at;

	if (count > cursor->left) {
		cursor->overrun = true;
		cursor->left = 0;
		return NULL;
	}
	cursor->at += count;
	cursor->left -= count;
	return words;
}

static uint64_t word_take(struct cursor *cursor)
{
	const uint64_t *word = words_take(cursor, 1);

	return word ? *word : 0;
}

static uint64_t word_take_if(struct cursor *cursor, uint64_t present)
{
	return present ? word_take(cursor) : 0;
}

/* A count of things in one record, which can't be large enough to overflow a product. */
static uint64_t count_take(struct cursor *cursor)
{
	uint64_t count = word_take(cursor);

	return MIN(count, UINT32_MAX);
}

static const char *string_take(struct cursor *cursor)
{
	if (!memchr(cursor->at, 0, cursor->left * WORD))
		cursor->overrun = true;
	return (const char *)cursor->at;
}

static void task_take(struct cursor *cursor, struct perf_record *record)
{
	uint64_t word = word_take(cursor);

	record->pid = (pid_t)word;
	record->tid = (pid_t)(word >> 32);
}

static void counter_values_skip(struct cursor *cursor, uint64_t format)
{
	uint64_t counters = format & PERF_FORMAT_GROUP ? count_take(cursor) : 1;
	uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	uint64_t each = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));

	words_take(cursor, __builtin_popcountll(times) + counters * each);
}

/* Markers split a chain by context. Those of guests and hypervisors are not ours to name. */
static void chain_take(struct cursor *cursor, struct unwind_input *input)
{
	uint64_t length = count_take(cursor);
	const uint64_t *chain = words_take(cursor, length);

	for (uint64_t at = 0; chain && at < length;) {
		uint64_t context = chain[at++];
		uint64_t first = at;

		while (at < length && chain[at] < (uint64_t)PERF_CONTEXT_MAX)
			at++;
		if (context == (uint64_t)PERF_CONTEXT_KERNEL) {
			input->kernel = chain + first;
			input->kernel_length = at - first;
		} else if (context == (uint64_t)PERF_CONTEXT_USER) {
			input->chain = chain + first;
			input->chain_length = at - first;
		}
	}
}

static void raw_take(struct cursor *cursor, struct perf_sample *sample)
{
	const uint32_t *size = (const uint32_t *)words_take(cursor, 1);

	if (size) {
		sample->raw = size + 1;
		sample->raw_size = *size;
		words_take(cursor, (sample->raw_size + sizeof(*size) - 1) / WORD);
	}
}

static void branches_skip(struct cursor *cursor, uint64_t type)
{
	uint64_t count = count_take(cursor);

	word_take_if(cursor, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	words_take(cursor, count * (BRANCH_WORDS + !!(type & BRANCH_COUNTERS)));
}

static void registers_take(struct cursor *cursor, uint64_t mask, struct unwind_input *input)
{
	uint64_t abi = word_take(cursor);

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;

	const uint64_t *values = words_take(cursor, __builtin_popcountll(mask));

	if (values)
		perf_registers_decode(&input->registers, mask, values);
	input->compat = abi == PERF_SAMPLE_REGS_ABI_32;
}

/* The record has room for the whole copy, and then says how much of that the kernel could fill. */
static void stack_take(struct cursor *cursor, struct unwind_input *input)
{
	uint64_t room = word_take(cursor) / WORD;
	const uint64_t *bytes = words_take(cursor, room);
	uint64_t filled = word_take_if(cursor, room);

	if (bytes && input->registers.known & (1U << REGISTER_SP))
		input->copies[0] = (struct stack_copy){ input->registers.value[REGISTER_SP], bytes,
							MIN(filled, room * WORD) };
}

static void sample_take(struct cursor *cursor, const struct perf_event_attr *attr,
			struct perf_record *record)
{
	struct perf_sample *sample = &record->sample;
	struct unwind_input *input = &sample->input;
	uint64_t type = attr->sample_type;

	word_take_if(cursor, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = word_take_if(cursor, type & PERF_SAMPLE_IP);
	if (type & PERF_SAMPLE_TID)
		task_take(cursor, record);
	record->time = word_take_if(cursor, type & PERF_SAMPLE_TIME);
	word_take_if(cursor, type & PERF_SAMPLE_ADDR);
	sample->id = word_take_if(cursor, type & PERF_SAMPLE_ID);
	word_take_if(cursor, type & PERF_SAMPLE_STREAM_ID);
	word_take_if(cursor, type & PERF_SAMPLE_CPU);
	sample->period = attr->freq ? 1 : attr->sample_period;
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = word_take(cursor);
	if (type & PERF_SAMPLE_READ)
		counter_values_skip(cursor, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		chain_take(cursor, input);
	if (type & PERF_SAMPLE_RAW)
		raw_take(cursor, sample);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		branches_skip(cursor, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		registers_take(cursor, attr->sample_regs_user, input);
	if (type & PERF_SAMPLE_STACK_USER)
		stack_take(cursor, input);

	if (record->kernel && !input->kernel_length) {
		input->kernel = &sample->ip;
		input->kernel_length = 1;
	} else if (!record->kernel && !input->chain_length && !input->registers.known) {
		input->chain = &sample->ip;
		input->chain_length = 1;
	}
}

static void file_identity_take(struct cursor *cursor, bool build_id, struct mapping *mapping)
{
	const uint64_t *words = words_take(cursor, 3);

	if (words && build_id) {
		mapping->build_id = (const uint8_t *)words + 4;
		mapping->build_id_size = MIN(*(const uint8_t *)words, BUILD_ID_MAX);
	} else if (words) {
		mapping->device = makedev((uint32_t)words[0], words[0] >> 32);
		mapping->inode = words[1];
	}
}

static void mapping_take(struct cursor *cursor, const struct perf_event_attr *attr,
			 const struct perf_event_header *header, struct perf_record *record)
{
	struct mapping *mapping = &record->map.mapping;

	task_take(cursor, record);
	mapping->start = word_take(cursor);
	mapping->size = word_take(cursor);
	mapping->file_offset = word_take(cursor);
	record->map.executable = !(header->misc & PERF_RECORD_MISC_MMAP_DATA);
	if (header->type == PERF_RECORD_MMAP2) {
		/* The kernel leaves the flag set for events served after one that asked for ids. */
		bool build_id = attr->build_id && header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID;

		file_identity_take(cursor, build_id, mapping);
		word_take(cursor); /* protection and flags */
	}
	mapping->path = string_take(cursor);
}

static void task_change_take(struct cursor *cursor, struct perf_record *record)
{
	uint64_t pids = word_take(cursor), tids = word_take(cursor);

	record->pid = (pid_t)pids;
	record->tid = (pid_t)tids;
	record->parent.pid = (pid_t)(pids >> 32);
	record->parent.tid = (pid_t)(tids >> 32);
}

bool perf_record_decode(const struct perf_event_attr *attr, const struct perf_event_header *header,
			struct perf_record *record)
{
	struct cursor cursor = cursor_at_body(header);

	*record = (struct perf_record){
		.type = header->type,
		.kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
	};
	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		sample_take(&cursor, attr, record);
		return !cursor.overrun;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		record->type = PERF_RECORD_MMAP;
		mapping_take(&cursor, attr, header, record);
		break;
	case PERF_RECORD_COMM:
		task_take(&cursor, record);
		record->comm.name = string_take(&cursor);
		record->comm.exec = header->misc & PERF_RECORD_MISC_COMM_EXEC;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		task_change_take(&cursor, record);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		record->type = PERF_RECORD_LOST;
		word_take_if(&cursor, header->type == PERF_RECORD_LOST);
		record->lost = word_take(&cursor);
		break;
	default:
		break;
	}
	record->time = perf_record_time(attr, header);
	return !cursor.overrun;
}

/* The word after the sample's fields `before`, or the first of another record's fields `last`. */
static uint64_t field_peek(const struct perf_event_attr *attr,
			   const struct perf_event_header *header, uint64_t before, uint64_t last)
{
	struct cursor cursor = cursor_at_body(header);

	if (header->type == PERF_RECORD_SAMPLE)
		words_take(&cursor, __builtin_popcountll(attr->sample_type & before));
	else if (attr->sample_id_all)
		words_take(&cursor, cursor.left - __builtin_popcountll(attr->sample_type & last));
	else
		return 0;
	return word_take(&cursor);
}

uint64_t perf_record_time(const struct perf_event_attr *attr,
			  const struct perf_event_header *header)
{
	if (!(attr->sample_type & PERF_SAMPLE_TIME))
		return 0;
	return field_peek(attr, header, BEFORE_TIME, PERF_SAMPLE_TIME | TRAILER_FROM_ID);
}

uint64_t perf_record_id(const struct perf_event_attr *attr, const struct perf_event_header *header)
{
	if (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
		return field_peek(attr, header, 0, PERF_SAMPLE_IDENTIFIER);
	if (attr->sample_type & PERF_SAMPLE_ID)
		return field_peek(attr, header, BEFORE_ID, TRAILER_FROM_ID);
	return 0;
}
