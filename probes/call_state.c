/* Reads what a watched call sets from its caller's memory, in both ABIs' layouts. */
#include "probes/calls.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

struct memory {
	bool (*read)(void *context, uint64_t address, void *buffer, size_t size);
	void *context;
	size_t word_size;
};

static bool words_read(const struct memory *memory, uint64_t address, size_t word_size,
		       uint64_t *words, size_t count)
{
	uint8_t bytes[5 * sizeof(uint64_t)];

	if (!memory->read(memory->context, address, bytes, count * word_size))
		return false;
	for (size_t i = 0; i < count; i++) {
		words[i] = 0;
		memcpy(&words[i], bytes + i * word_size, word_size);
	}
	return true;
}

static bool action_read(const struct memory *memory, uint64_t address, struct call_state *state)
{
	bool compat = memory->word_size < sizeof(uint64_t);
	uint64_t words[5]; /* handler, flags, restorer, and 64 bits of mask */

	if (!words_read(memory, address, memory->word_size, words, compat ? 5 : 4))
		return false;
	state->action.handler = words[0];
	state->action.flags = words[1];
	state->action.mask = compat ? words[3] | words[4] << 32 : words[3];
	return true;
}

static bool altstack_read(const struct memory *memory, uint64_t address, struct call_state *state)
{
	uint64_t words[3];

	if (!words_read(memory, address, memory->word_size, words, 3))
		return false;
	if (!(words[1] & SS_DISABLE)) {
		state->altstack.base = words[0];
		state->altstack.size = words[2];
	}
	return true;
}

/* An interval and a value, each in seconds and fractions of `unit` nanoseconds. */
static bool times_read(const struct memory *memory, uint64_t address, size_t word_size,
		       uint64_t unit, struct call_state *state)
{
	uint64_t words[4] = { 0 };

	if (address && !words_read(memory, address, word_size, words, 4))
		return false;
	state->timer.interval_ns = words[0] * NS_PER_S + (uint32_t)words[1] * unit;
	state->timer.value_ns = words[2] * NS_PER_S + (uint32_t)words[3] * unit;
	return true;
}

static bool timer_creation_read(const struct memory *memory, const uint64_t *arguments,
				struct call_state *state)
{
	uint64_t id, notice[3] = { SIGALRM, SIGEV_SIGNAL }; /* signo, how, thread */

	if (!words_read(memory, arguments[2], sizeof(int), &id, 1) ||
	    (arguments[1] &&
	     !words_read(memory, arguments[1] + memory->word_size, sizeof(int), notice, 3)))
		return false;
	state->timer.id = id;
	state->timer.signo = notice[1] == SIGEV_NONE ? 0 : notice[0];
	state->timer.target_tid = notice[1] == SIGEV_THREAD_ID ? notice[2] : 0;
	return true;
}

enum scope owner_scope_of(int type)
{
	if (type == F_OWNER_TID)
		return SCOPE_THREAD;
	return type == F_OWNER_PGRP ? SCOPE_GROUP : SCOPE_PROCESS;
}

static void owner_set(struct call_state *state, int owner, enum scope scope)
{
	state->descriptor.known = DESCRIPTOR_OWNER;
	state->descriptor.owner = owner < 0 ? -(unsigned)owner : (unsigned)owner;
	state->descriptor.owner_scope = owner < 0 ? SCOPE_GROUP : scope;
}

static void async_set(struct call_state *state, bool async)
{
	state->descriptor.known = DESCRIPTOR_ASYNC;
	state->descriptor.async = async;
}

static bool fcntl_read(const struct memory *memory, const uint64_t *arguments,
		       struct call_state *state)
{
	struct f_owner_ex owner;
	int value = arguments[2];

	switch ((int)arguments[1]) {
	case F_SETFL:
		async_set(state, value & O_ASYNC);
		return true;
	case F_SETLEASE:
		async_set(state, value != F_UNLCK);
		return true;
	case F_NOTIFY:
		async_set(state, value & ~DN_MULTISHOT);
		return true;
	case F_SETOWN:
		owner_set(state, value, SCOPE_PROCESS);
		return true;
	case F_SETSIG:
		state->descriptor.known = DESCRIPTOR_SIGNO;
		state->descriptor.signo = value;
		return true;
	default:
		if (!memory->read(memory->context, arguments[2], &owner, sizeof(owner)))
			return false;
		owner_set(state, owner.pid, owner_scope_of(owner.type));
		return true;
	}
}

static bool ioctl_read(const struct memory *memory, const uint64_t *arguments,
		       struct call_state *state)
{
	int value;

	if (!memory->read(memory->context, arguments[2], &value, sizeof(value)))
		return false;
	if ((uint32_t)arguments[1] == FIOASYNC)
		async_set(state, value);
	else
		owner_set(state, value, SCOPE_PROCESS);
	return true;
}

static bool perf_read(const struct memory *memory, const uint64_t *arguments,
		      struct call_state *state)
{
	struct perf_event_attr attributes = { 0 };

	if (!memory->read(memory->context, arguments[0], &attributes, PERF_ATTR_SIZE_VER0))
		return false;
	async_set(state, attributes.sigtrap);
	return true;
}

static bool limit_read(const struct memory *memory, uint64_t address, size_t word_size,
		       struct call_state *state)
{
	uint64_t words[2], none = word_size < sizeof(uint64_t) ? UINT32_MAX : UINT64_MAX;

	if (!words_read(memory, address, word_size, words, 2))
		return false;
	state->limit.soft = words[0] == none ? UINT64_MAX : words[0];
	state->limit.hard = words[1] == none ? UINT64_MAX : words[1];
	return true;
}

static bool state_read(const struct memory *memory, struct raw_call *raw)
{
	const uint64_t *arguments = raw->arguments;
	struct call_state *state = &raw->state;
	size_t word_size =
		g_str_has_suffix(raw->call->name, "64") ? sizeof(uint64_t) : memory->word_size;

	switch (raw->call->via) {
	case VIA_SIGACTION:
		return action_read(memory, arguments[1], state);
	case VIA_SIGALTSTACK:
		return altstack_read(memory, arguments[0], state);
	case VIA_SETITIMER:
		return times_read(memory, arguments[1], word_size, NS_PER_US, state);
	case VIA_TIMER_SETTIME:
		return times_read(memory, arguments[2], word_size, 1, state);
	case VIA_TIMER_CREATE:
		return timer_creation_read(memory, arguments, state);
	case VIA_FCNTL:
		return fcntl_read(memory, arguments, state);
	case VIA_IOCTL:
		return ioctl_read(memory, arguments, state);
	case VIA_PERF_EVENT_OPEN:
		return perf_read(memory, arguments, state);
	case VIA_SETRLIMIT:
	case VIA_PRLIMIT:
		return limit_read(memory, arguments[raw->call->input_argument], word_size, state);
	default:
		return false;
	}
}

void call_state_read(struct raw_call *raw, bool compat,
		     bool (*read)(void *context, uint64_t address, void *buffer, size_t size),
		     void *context)
{
	struct memory memory = { read, context, compat ? sizeof(uint32_t) : sizeof(uint64_t) };

	raw->state.valid = state_read(&memory, raw);
}
