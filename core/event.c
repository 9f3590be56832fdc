/* Making, keeping and naming events. */
#include "core/fields.h"

#include <sys/resource.h>

struct event event_blank(enum event_type type, enum origin from, uint64_t time, pid_t pid,
			 pid_t tid)
{
	static const struct event zero;
	struct event event = zero;

	event.type = type;
	event.from = from;
	event.time = time;
	event.pid = pid;
	event.tid = tid;
	if (type == EVENT_SIGNAL)
		event.signal.fd = event.signal.timer = event.signal.resource = -1;
	else if (type == EVENT_EXIT)
		event.exit.code = -1;
	return event;
}

const struct event *event_copy(const struct event *event)
{
	const struct event_schema *schema = &event_schemas[event->type];
	struct event *copy = (g_atomic_rc_box_dup)(sizeof(*event), event);

	for (const struct field *at = schema->fields; at < schema->fields + schema->count; at++) {
		if (at->kind == FIELD_STRING)
			field_set_pointer(copy, at, g_strdup(field_pointer(event, at)));
		else if (at->kind == FIELD_LIST)
			field_set_pointer(copy, at, g_strdupv((char **)field_pointer(event, at)));
		else if (at->kind == FIELD_IDENTITY)
			identity_ref(field_pointer(event, at));
		else if (at->kind == FIELD_STACK)
			stack_ref(field_pointer(event, at));
	}
	return copy;
}

const struct event *event_ref(const struct event *event)
{
	return event ? g_atomic_rc_box_acquire((void *)event) : NULL;
}

static void event_clear(void *box)
{
	const struct event *event = box;
	const struct event_schema *schema = &event_schemas[event->type];

	for (const struct field *at = schema->fields; at < schema->fields + schema->count; at++) {
		if (at->kind == FIELD_STRING)
			g_free((void *)field_pointer(event, at));
		else if (at->kind == FIELD_LIST)
			g_strfreev((char **)field_pointer(event, at));
		else if (at->kind == FIELD_IDENTITY)
			identity_unref(field_pointer(event, at));
		else if (at->kind == FIELD_STACK)
			stack_unref(field_pointer(event, at));
	}
}

void event_unref(const struct event *event)
{
	if (event)
		g_atomic_rc_box_release_full((void *)event, event_clear);
}

int event_signo(const struct event *event)
{
	switch (event->type) {
	case EVENT_SIGNAL:
		return event->signal.signo;
	case EVENT_DELIVERY:
		return event->delivery.signo;
	case EVENT_SIGACTION:
		return event->sigaction.signo;
	case EVENT_DESCRIPTOR:
		return event->descriptor.signo ?: SIGIO;
	case EVENT_TIMER:
		return event->timer.signo ?: -1;
	case EVENT_PARENT_DEATH:
		return event->parent_death.signo ?: -1;
	case EVENT_EXIT:
		return event->exit.signo ?: -1;
	default:
		return -1;
	}
}

const char *event_type_name(enum event_type type)
{
	return event_schemas[type].name;
}

const char *via_name(enum via via)
{
	return via_names[via];
}

const char *depth_name(enum depth depth)
{
	return depth_names[depth];
}

#define RESOURCE(name) [name] = #name

const char *resource_name(int resource)
{
	static const char *const names[] = {
		RESOURCE(RLIMIT_CPU),      RESOURCE(RLIMIT_FSIZE),  RESOURCE(RLIMIT_DATA),
		RESOURCE(RLIMIT_STACK),    RESOURCE(RLIMIT_CORE),   RESOURCE(RLIMIT_RSS),
		RESOURCE(RLIMIT_NPROC),    RESOURCE(RLIMIT_NOFILE), RESOURCE(RLIMIT_MEMLOCK),
		RESOURCE(RLIMIT_AS),       RESOURCE(RLIMIT_LOCKS),  RESOURCE(RLIMIT_SIGPENDING),
		RESOURCE(RLIMIT_MSGQUEUE), RESOURCE(RLIMIT_NICE),   RESOURCE(RLIMIT_RTPRIO),
		RESOURCE(RLIMIT_RTTIME),
	};

	return (size_t)resource < G_N_ELEMENTS(names) ? names[resource] : "RLIMIT_?";
}
