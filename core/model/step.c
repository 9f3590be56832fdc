/* Keeping and ordering the events that make up a state. */
#include "core/model/internal.h"

void step_clear(void *step)
{
	struct step *old = step;

	if (!old->event)
		return;
	event_unref(old->event);
	identity_unref(old->actor);
	*old = (struct step){ 0 };
}

void step_set(struct step *step, const struct event *event, const struct identity *actor)
{
	struct step new = { event_copy(event), identity_ref(actor) };

	step_clear(step);
	*step = new;
}

void step_share(struct step *step, const struct step *from)
{
	struct step new = { event_ref(from->event), identity_ref(from->actor) };

	step_clear(step);
	*step = new;
}

bool event_precedes(const struct event *first, const struct event *second)
{
	if (!first || !second)
		return false;
	return first->time != second->time ? first->time < second->time : first->id < second->id;
}

bool stack_in_handler(const struct stack *stack)
{
	for (uint32_t i = 0; stack && i < stack->depth; i++)
		if (frame_is_signal_frame(stack->frames[i]))
			return true;
	return false;
}

uint64_t event_gap(const struct event *first, const struct event *second)
{
	return second->time > first->time ? second->time - first->time : 0;
}

bool signal_is_own(const struct event *signal)
{
	return signal && via_is_send(signal->via) && signal->signal.sender &&
	       signal->signal.sender->pid == signal->pid;
}
