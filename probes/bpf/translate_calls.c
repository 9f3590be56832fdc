/* Notes about watched calls and about state found in place, through the shared decoder. */
#include "probes/bpf/translate.h"
#include "probes/calls.h"

#include <fcntl.h>
#include <sys/prctl.h>

static bool excerpts_read(void *context, uint64_t address, void *buffer, size_t size)
{
	const struct attachments *attachments = context;

	for (size_t i = 0; attachments && i < G_N_ELEMENTS(attachments->excerpts); i++) {
		const struct excerpt_note *excerpt = &attachments->excerpts[i];
		uint64_t offset = address - excerpt->address;

		if (offset < excerpt->size) {
			/* A perf_event_attr goes on past what matters here. */
			memset(buffer, 0, size);
			memcpy(buffer, excerpt->bytes + offset, MIN(size, excerpt->size - offset));
			return true;
		}
	}
	return false;
}

static struct credentials_event credentials_of(const struct credentials *raw)
{
	return (struct credentials_event){ raw->uid,  raw->euid,         raw->gid,
					   raw->egid, raw->capabilities, raw->dumpable };
}

static void step_finish(struct translator *translator, struct event *event, const struct note *note,
			const struct attachments *attachments)
{
	if (event->type == EVENT_SIGACTION && event->sigaction.action == ACTION_HANDLER)
		event->sigaction.handler_frame =
			handler_frame(translator, note, event->sigaction.handler);
	else if (event->type == EVENT_DESCRIPTOR)
		event->descriptor.object = attached_object(attachments);
	event_finish(translator, event, note, attachments);
}

void call_translate(struct translator *translator, const struct note *note,
		    const struct attachments *attachments)
{
	const struct call_note *call = (const struct call_note *)note;
	struct raw_call raw = { watched_call_find(note_arch(note), call->number),
				.result = call->result, .state = call->state };
	struct event event = note_event(EVENT_SIGNAL, note);

	memcpy(raw.arguments, call->arguments, sizeof(raw.arguments));
	if (!raw.state.valid)
		call_state_read(&raw, note->compat, excerpts_read, (void *)attachments);
	if (!call_decode(&raw, identities_find(translator->identities, call->caller), &event))
		return;
	if (event.type == EVENT_CREDENTIALS)
		event.credentials = credentials_of(&call->credentials);
	step_finish(translator, &event, note, attachments);
}

static const struct watched_call *call_of(enum via via)
{
	const struct watched_call *call = watched_calls;

	while (call->via != via)
		call++;
	return call;
}

void state_translate(struct translator *translator, const struct note *note,
		     const struct attachments *attachments)
{
	const struct state_note *state = (const struct state_note *)note;
	struct raw_call raw = { call_of(state->via), { state->subject, 1 }, 0, state->state };
	struct event event = note_event(EVENT_SIGNAL, note);

	if (state->via == VIA_SIGALTSTACK) {
		raw.arguments[0] = 1;
	} else if (state->via == VIA_FCNTL) {
		raw.arguments[1] = F_SETFL;
	} else if (state->via == VIA_PRCTL) {
		raw.arguments[0] = PR_SET_PDEATHSIG;
		raw.arguments[1] = state->subject;
	}
	if (!call_decode(&raw, NULL, &event))
		return;
	event.via = VIA_UNKNOWN;
	event.snapshot = true;
	if (event.type == EVENT_DESCRIPTOR)
		event.descriptor.changed = 0;
	step_finish(translator, &event, note, attachments);
}

void credentials_translate(struct translator *translator, const struct note *note,
			   const struct attachments *attachments)
{
	struct event event = note_event(EVENT_CREDENTIALS, note);

	event.via = VIA_EXEC;
	event.credentials = credentials_of(&((const struct credentials_note *)note)->credentials);
	event_emit(translator->sink, &event);
}
