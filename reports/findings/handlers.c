/* Handlers that were replaced, that lack room, or that never return. */
#include "reports/event_text.h"
#include "reports/findings/findings.h"

/* The old SIGSTKSZ: enough unless a thread uses AMX, which the kernel then refuses it. */
#define CUSTOMARY_ALTSTACK 8192
#define STUCK_TIME NS_PER_S

static const struct module *handler_module(const struct event *sigaction)
{
	const struct frame *frame = sigaction->sigaction.handler_frame;

	return frame && *frame->module->path == '/' ? frame->module : NULL;
}

static bool is_go_handler(const struct event *sigaction)
{
	const struct frame *frame = sigaction->sigaction.handler_frame;

	return frame && frame->function && g_str_has_prefix(frame->function, "runtime.");
}

/* Whether the library with the new handler armed the source for its own use. */
static bool serves_newcomer(const struct source *source, const struct event *old,
			    const struct event *new)
{
	const struct stack *stack = source->armed.event ? source->armed.event->stack : NULL;

	return stack && stack->depth && event_precedes(source->armed.event, new) &&
	       strstr(handler_module(new)->path, ".so") &&
	       stack->frames[stack_caller_index(stack)]->module->path ==
		       handler_module(new)->path &&
	       !event_precedes(source->armed.event, old);
}

static void report_override(const struct inspection *inspection, const struct step *old,
			    const struct step *new, const struct source *source)
{
	int signo = new->event->sigaction.signo;
	struct verdict *finding =
		finding_open(inspection, "handler-overridden", signo, NULL, source);

	if (!finding)
		return;
	verdict_say(finding, "%s replaced %s as the handler of %s.", say_handler(new->event),
		    say_handler(old->event), signal_label(signo));
	verdict_blame_step(finding, new);
	verdict_cite_step(finding, old);
	verdict_cite_step(finding, new);
	verdict_detail(finding, "old_handler", frame_json(old->event->sigaction.handler_frame));
	verdict_detail(finding, "new_handler", frame_json(new->event->sigaction.handler_frame));
	if (!source) {
		verdict_advise(finding, "none is needed if the new handler passes the signal on.");
		return;
	}
	verdict_say(finding,
		    "%s still signals, and %s hears of it only if the new handler passes "
		    "it on.",
		    say_capital(say_source(source->latest.event)),
		    module_name(handler_module(old->event)));
	verdict_cite_step(finding, &source->armed);
	verdict_advise(finding, "give one of them another signal (sigwatch check lists the free "
				"ones), or profile with collect, which uses none.");
}

static void report_missing_onstack(const struct inspection *inspection, const struct step *old,
				   const struct step *new)
{
	int signo = new->event->sigaction.signo;
	const struct thread *thread = process_thread(inspection->process, new->event->tid);
	bool go = is_go_handler(old->event);

	if (!(old->event->sigaction.flags & SA_ONSTACK) ||
	    new->event->sigaction.flags & SA_ONSTACK || !(go || (thread && thread->altstack.event)))
		return;

	struct verdict *finding = finding_open(inspection, "missing-onstack", signo, NULL, go);

	if (!finding)
		return;
	verdict_say(finding, "%s handles %s without SA_ONSTACK, which %s had. %s",
		    say_handler(new->event), signal_label(signo), say_handler(old->event),
		    go ? "It will run on goroutine stacks, which are too small for it."
		       : "It no longer runs on the alternate stack.");
	verdict_blame_step(finding, new);
	verdict_cite_step(finding, old);
	verdict_cite_step(finding, new);
	verdict_advise(finding, "add SA_ONSTACK where %s installs it.",
		       module_name(handler_module(new->event)));
}

void handler_replaced(const struct inspection *inspection, const struct event *event)
{
	const struct process *process = inspection->process;
	bool delivered = event->type == EVENT_DELIVERY;
	int signo = delivered ? event->delivery.signo : event->sigaction.signo;
	const struct step *old = &process->dispositions[signo].action;
	struct event implied;

	if (!old->event || old->event->sigaction.action != ACTION_HANDLER)
		return;
	/* Where calls are not watched, only a delivery shows that the handler has changed. */
	if (delivered) {
		if (!old->event->snapshot ||
		    event->delivery.handler == old->event->sigaction.handler)
			return;
		implied = sigaction_from_delivery(event);
		event = &implied;
	}
	if (event->sigaction.action != ACTION_HANDLER || !handler_module(event) ||
	    !handler_module(old->event) ||
	    handler_module(event)->path == handler_module(old->event)->path)
		return;

	const struct step new = { event, process->identity };
	const struct source *source = process_live_source(process, signo, event->time);

	struct step *displaced = &counts_of(inspection->counts, signo)->overridden;

	/* Giving a handler back is the end of an override, not another one. */
	if (displaced->event && displaced->event->sigaction.handler == event->sigaction.handler) {
		step_clear(displaced);
		return;
	}
	step_share(displaced, old);
	report_override(inspection, old, &new,
			source && !serves_newcomer(source, old->event, event) ? source : NULL);
	report_missing_onstack(inspection, old, &new);
}

/* A profiler may start its timer only after it has lost its handler. */
void overridden_source_armed(const struct inspection *inspection, const struct event *event)
{
	const struct process *process = inspection->process;

	if (!process->sources->len || !event->stack || !event->stack->depth)
		return;

	const struct source *source =
		&g_array_index(process->sources, struct source, process->sources->len - 1);
	int signo = source_signo(source);

	if (!inspection->counts->signals[signo])
		return;

	const struct step *old = &inspection->counts->signals[signo]->overridden;
	const struct step *new = &process->dispositions[signo].action;

	if (!old->event || !source->armed.event || source->armed.event->id != event->id ||
	    !new->event || !handler_module(new->event) ||
	    event_precedes(old->event, process->exec.event) ||
	    !strstr(handler_module(old->event)->path, ".so"))
		return;
	if (event->stack->frames[stack_caller_index(event->stack)]->module->path ==
	    handler_module(old->event)->path)
		report_override(inspection, old, new, source);
}

void altstack_hazard(const struct inspection *inspection, const struct event *event)
{
	uint64_t size = event->altstack.size, needed = inspection->coverage->signal_frame_size;

	if (!size || size >= needed)
		return;

	struct verdict *finding =
		finding_open(inspection, "altstack-hazard", 0, NULL, size < CUSTOMARY_ALTSTACK);
	const struct step step = { event, inspection->process->identity };

	if (!finding)
		return;
	verdict_say(finding,
		    "Thread %d has an alternate stack of %s, and a signal frame on this CPU "
		    "takes up to %s. A signal delivered there can be fatal.",
		    event->tid, say_size(size), say_size(needed));
	verdict_blame_step(finding, &step);
	verdict_cite_step(finding, &step);
	verdict_advise(finding, "size it with sysconf(_SC_SIGSTKSZ), not with a constant.");
}

/* The innermost handler on the stack, by the function just inside its signal frame. */
static int signal_in_hand(const struct process *process, const struct event *event)
{
	const struct stack *stack = event->stack;
	const struct event *latest = NULL;
	uint32_t at = 0;

	while (!frame_is_signal_frame(stack->frames[at]))
		at++;
	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		const struct traffic *traffic = process->traffic[signo];
		const struct event *delivery = traffic ? held(&traffic->handled.delivery) : NULL;

		if (delivery && delivery->tid == event->tid && !event_precedes(delivery, latest))
			latest = delivery;
	}
	if (!latest || !at || !latest->delivery.handler_frame)
		return 0;
	return event->thread.blocked & SIGNAL_BIT(latest->delivery.signo) ||
			       latest->delivery.handler_frame->function ==
				       stack->frames[at - 1]->function
		       ? latest->delivery.signo
		       : 0;
}

void handler_stuck(const struct inspection *inspection, const struct event *event)
{
	if (event->thread.state != THREAD_ASLEEP || event->thread.asleep_ns < STUCK_TIME ||
	    !stack_in_handler(event->stack))
		return;

	const struct process *process = inspection->process;
	int signo = signal_in_hand(process, event);
	struct verdict *finding =
		finding_open(inspection, "handler-stuck", signo, phrase("%d", event->tid), true);

	if (!finding)
		return;
	verdict_say(finding, "Thread %d has been asleep for %s inside %s%s.", event->tid,
		    say_duration(event->thread.asleep_ns),
		    signo ? phrase("its handler for %s", signal_label(signo)) : "a signal handler",
		    event->thread.syscall ? phrase(", in %s", event->thread.syscall) : "");
	if (signo) {
		verdict_cite_step(finding, &process->dispositions[signo].handler);
		verdict_cite_delivery(finding, held(&process->traffic[signo]->handled.delivery));
	}
	verdict_cite(finding, event, phrase_take(stack_describe(event->stack, 12)),
		     "it was still asleep");
	verdict_blame(finding, process->identity, event);
	verdict_advise(finding, "call only async-signal-safe functions there: a lock that the "
				"interrupted code holds is never released.");
}
