/* The fields of each event type, as a table that drives copying, recording and JSON. */
#pragma once

#include "core/event.h"

enum field_kind {
	FIELD_SIGNED,
	FIELD_OPTIONAL, /* signed, and -1 when unknown */
	FIELD_UNSIGNED,
	FIELD_BITS, /* an address or a mask, which reads best in hex */
	FIELD_BOOL,
	FIELD_ENUM,
	/* The rest are pointers. */
	FIELD_STRING,
	FIELD_LIST,
	FIELD_IDENTITY,
	FIELD_FRAME,
	FIELD_STACK,
};

struct field {
	const char *name;
	uint16_t offset;
	uint8_t size;
	uint8_t kind;
	uint8_t name_count; /* of an enumeration */
	const char *const *names;
};

#define FIELDS_MAX 40

/* Every type's fields begin with these many common ones. */
#define FIELDS_COMMON 7

struct event_schema {
	const char *name;
	const struct field *fields;
	size_t count;
};

extern const struct event_schema event_schemas[EVENT_TYPE_COUNT];

/* Signed fields are sign-extended. */
static inline uint64_t field_number(const struct event *event, const struct field *field)
{
	const void *at = (const char *)event + field->offset;

	if (field->size == sizeof(uint64_t))
		return *(const uint64_t *)at;
	if (field->kind == FIELD_BOOL)
		return *(const bool *)at;
	if (field->kind <= FIELD_OPTIONAL)
		return (int64_t)(*(const int32_t *)at);
	return *(const uint32_t *)at;
}

static inline void field_set_number(struct event *event, const struct field *field, uint64_t value)
{
	void *at = (char *)event + field->offset;

	if (field->size == sizeof(uint64_t))
		*(uint64_t *)at = value;
	else if (field->kind == FIELD_BOOL)
		*(bool *)at = value;
	else
		*(uint32_t *)at = value;
}

static inline const void *field_pointer(const struct event *event, const struct field *field)
{
	const void *pointer;

	memcpy(&pointer, (const char *)event + field->offset, sizeof(pointer));
	return pointer;
}

static inline void field_set_pointer(struct event *event, const struct field *field,
				     const void *pointer)
{
	memcpy((char *)event + field->offset, &pointer, sizeof(pointer));
}

/* The public names of the enumerations in core/vocabulary.h, by value. */
extern const char *const origin_names[],
	*const via_names[],
		*const result_names[],
			*const scope_names[],
				*const action_names[],
					*const interruption_names[],
						*const timer_kind_names[],
							*const trace_step_names[],
								*const thread_state_names[],
									*const loss_names[],
										*const depth_names
											[];
