/* Faults that a signal handler brought about. */
#include "reports/causes/causes.h"

/* How far past the end of an alternate stack a handler's frame can reach. */
#define OVERRUN_REACH (256 * 1024)

static bool overran(const struct event *signal, const struct event *altstack)
{
	if (!altstack || signal->via != VIA_FAULT || signal->signal.signo != SIGSEGV)
		return false;

	uint64_t base = altstack->altstack.base, size = altstack->altstack.size;
	const struct signal_event *fault = &signal->signal;

	return fault->address < base && base - fault->address <= OVERRUN_REACH &&
	       fault->sp < base + MIN(size, OVERRUN_REACH) && fault->sp + OVERRUN_REACH >= base;
}

/* The kernel refuses a frame that does not fit, and forces SIGSEGV. */
static bool frame_did_not_fit(const struct event *signal, const struct event *altstack,
			      const struct event *delivery, const struct coverage *coverage)
{
	if (signal->via != VIA_SIGNAL_FRAME)
		return false;
	if (!g_strcmp0(signal->signal.object, "sigaltstack"))
		return true;
	if (!delivery || !(delivery->delivery.flags & SA_ONSTACK))
		return false;
	return altstack || coverage->depth != DEPTH_FULL;
}

bool altstack_too_small(const struct death *death, struct verdict *verdict)
{
	const struct event *signal = death->last.signal;

	if (!signal || (signal->via != VIA_SIGNAL_FRAME && signal->via != VIA_FAULT))
		return false;

	const struct thread *thread = process_thread(death->process, signal->tid);
	const struct step *altstack = thread ? &thread->altstack : &(struct step){ 0 };
	struct blow handled = death_running_handler(death->process, signal, signal->stack);
	uint64_t frame_size = death->coverage->signal_frame_size;
	const char *size = altstack->event ? say_size(altstack->event->altstack.size) : NULL;

	if (frame_did_not_fit(signal, altstack->event, handled.delivery, death->coverage))
		verdict_say(verdict, "The signal frame did not fit on the alternate stack%s%s.",
			    size ? phrase(" of %s", size) : "",
			    frame_size ? phrase("; on this CPU each one takes up to %s",
						say_size(frame_size))
				       : "");
	else if (handled.delivery && overran(signal, altstack->event))
		verdict_say(verdict,
			    "A handler ran off the end of its alternate stack of %s, and "
			    "needed at least %s.",
			    size,
			    say_size(altstack->event->altstack.base +
				     altstack->event->altstack.size - signal->signal.address));
	else
		return false;
	verdict_headline(verdict, ": its alternate signal stack is too small");
	blame_setting(death, verdict, altstack, "set the alternate stack");
	verdict_cite_signal(verdict, handled.signal);
	if (signal->via == VIA_FAULT)
		verdict_cite_delivery(verdict, handled.delivery);
	if (size)
		verdict_detail(verdict, "size", json_integer(altstack->event->altstack.size));
	if (frame_size)
		verdict_detail(verdict, "signal_frame_size", json_integer(frame_size));
	verdict_advise(verdict, "size the stack as sysconf(_SC_SIGSTKSZ) plus what the handler "
				"uses, not with a constant.");
	return true;
}

static bool faulted_on_entry(const struct event *signal, const struct event *delivery)
{
	const struct stack *stack = signal->stack;

	if (delivery->delivery.handler)
		return delivery->delivery.handler == signal->signal.address;
	return signal->signal.address == signal->signal.ip && stack && stack->depth > 1 &&
	       frame_is_signal_frame(stack->frames[1]);
}

bool handler_unloaded(const struct death *death, struct verdict *verdict)
{
	const struct event *signal = death->last.signal;

	if (!signal || signal->via != VIA_FAULT || signal->signal.signo != SIGSEGV)
		signal = death->first.signal;
	if (!signal || signal->via != VIA_FAULT || !signal->signal.address)
		return false;

	struct blow handled = death_running_handler(death->process, signal, NULL);

	if (!handled.delivery || !faulted_on_entry(signal, handled.delivery))
		return false;

	int signo = handled.delivery->delivery.signo;
	const struct step *handler = &death->process->dispositions[signo].handler;
	const struct frame *frame = handler->event ? handler->event->sigaction.handler_frame : NULL;
	const char *library = frame && *frame->module->path == '/' ? frame->module->path : NULL;

	verdict_headline(verdict, ": its handler for %s had been unloaded", signal_label(signo));
	verdict_say(verdict, "%s arrived, but the handler's code at 0x%" PRIx64 "%s was gone.",
		    signal_label(signo), signal->signal.address,
		    library ? phrase(", in %s,", library) : "");
	blame_setting(death, verdict, handler, "installed the handler");
	verdict_cite_signal(verdict, handled.signal);
	verdict_cite_signal(verdict, signal);
	verdict_detail(verdict, "library", text_json(library));
	verdict_advise(verdict,
		       "restore the old handler before dlclose, or link %s with "
		       "-z nodelete.",
		       library ? module_name(frame->module) : "the library");
	return true;
}

bool fault_in_handler(const struct death *death, struct verdict *verdict)
{
	const struct event *signal = death->first.signal;

	if (death_via(death) != VIA_FAULT || !stack_in_handler(signal->stack))
		return false;

	struct blow handled = death_running_handler(death->process, signal, signal->stack);

	if (!handled.delivery)
		return false;

	int signo = handled.delivery->delivery.signo;
	const struct step *handler = &death->process->dispositions[signo].handler;

	verdict_headline(verdict, ", inside its handler for %s", signal_label(signo));
	verdict_say(verdict, "The handler%s faulted at address 0x%" PRIx64 ".",
		    handler->event ? phrase(", %s,", say_handler(handler->event)) : "",
		    signal->signal.address);
	blame_setting(death, verdict, handler, "installed the handler");
	verdict_cite_signal(verdict, handled.signal);
	verdict_cite_delivery(verdict, handled.delivery);
	verdict_detail(verdict, "handler_signo", json_integer(signo));
	verdict_advise(verdict, "fix the handler: it can run at any instruction, so it must not "
				"trust the state that it interrupts.");
	return true;
}
