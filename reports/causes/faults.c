/* Instructions that failed. */
#include "reports/causes/causes.h"
#include "reports/event_text.h"

#include <sys/mman.h>

#define PAGE_BYTES 4096
/* How far below the stack pointer a function probes, and how large a frame can plausibly be. */
#define PROBE_REACH (64 * 1024)
#define FRAME_REACH (1024 * 1024)
#define CYCLE_MAX 8
#define CYCLE_REPEATS 4

/* The length of a cycle of functions near the top of the stack, or 0; `*start` is where. */
static uint32_t stack_cycle(const struct stack *stack, uint32_t *start)
{
	for (*start = 0; stack && *start < MIN(stack->depth, 2 * CYCLE_MAX); (*start)++) {
		for (uint32_t length = 1; length <= CYCLE_MAX; length++) {
			uint32_t at = *start, end = at + length * CYCLE_REPEATS;

			while (at < end && at + length < stack->depth &&
			       stack->frames[at] == stack->frames[at + length])
				at++;
			if (at == end)
				return length;
		}
	}
	return 0;
}

static void say_cycle(struct verdict *verdict, const struct stack *stack)
{
	uint32_t start, length = stack_cycle(stack, &start);
	const char *names = NULL;

	for (uint32_t i = 0; i < length; i++) {
		const char *name = frame_name(stack->frames[start + i]);

		names = names ? phrase("%s ← %s", names, name) : name;
	}
	if (!names)
		return;
	verdict_say(verdict, "These frames repeat: %s.", names);
	verdict_advise(verdict, "bound the recursion through %s.",
		       frame_name(stack->frames[start]));
}

static bool hit_guard(const struct event *signal, const struct event *region)
{
	const struct signal_event *fault = &signal->signal;
	uint32_t start;

	if (fault->signo != SIGSEGV || !fault->sp || !fault->address || fault->address == fault->ip)
		return false;
	if (region && region->region.mapped && region->region.protection != PROT_NONE)
		return false;
	if (fault->address <= fault->sp)
		return fault->sp - fault->address <= PROBE_REACH;
	/* Above the stack pointer is either a large new frame or a write that ran off the top. */
	return fault->address - fault->sp < PAGE_BYTES ||
	       (fault->address - fault->sp < FRAME_REACH && stack_cycle(signal->stack, &start));
}

bool stack_overflow(const struct death *death, struct verdict *verdict)
{
	const struct event *signal = death->first.signal;
	uint32_t start;

	if (!(death_via(death) == VIA_FAULT && hit_guard(signal, death->first.region)) &&
	    !(death_via(death) == VIA_SIGNAL_FRAME && stack_cycle(signal->stack, &start)))
		return false;
	/* The stack that a handler overran may be an alternate one that went unseen. */
	if (death->coverage->depth != DEPTH_FULL && stack_in_handler(signal->stack) &&
	    !stack_cycle(signal->stack, &start))
		return false;
	verdict_headline(verdict, ": its stack overflowed");
	verdict_say(verdict, "%s ran out of stack.",
		    signal->tid == signal->pid ? "The main thread"
					       : phrase("Thread %d", signal->tid));
	verdict_advise(verdict, "use less stack, or give it more (%s).",
		       signal->tid == signal->pid ? "ulimit -s" : "pthread_attr_setstacksize");
	say_cycle(verdict, signal->stack);
	verdict_detail(verdict, "tid", json_integer(signal->tid));
	verdict_blame(verdict, verdict->subject, signal);
	return true;
}

bool mapped_file_fault(const struct death *death, struct verdict *verdict)
{
	const struct event *signal = death->first.signal;
	const struct region_event *region =
		death->first.region ? &death->first.region->region : NULL;

	if (death_via(death) != VIA_FAULT || signal->signal.signo != SIGBUS ||
	    signal->signal.code != BUS_ADRERR || !region || !region->path || *region->path == '[')
		return false;
	verdict_headline(verdict, ", touching a mapped file");
	if (region->file_offset >= region->file_size) {
		verdict_say(verdict,
			    "It touched offset %" PRIu64 " of %s, which now holds only %s.",
			    region->file_offset, region->path, say_size(region->file_size));
		verdict_advise(verdict,
			       "replace %s by renaming a new file over it; never truncate "
			       "or rewrite it while it is mapped.",
			       region->path);
	} else {
		verdict_say(verdict,
			    "The page at offset %" PRIu64 " of %s could not be provided: its file "
			    "system is full or failing, or the file was being rewritten.",
			    region->file_offset, region->path);
		verdict_advise(verdict,
			       "check the free space under %s, and reserve it with "
			       "fallocate before mapping.",
			       region->path);
	}
	verdict_detail(verdict, "file", text_json(region->path));
	verdict_cite(verdict, death->first.region, say_size(region->file_size),
		     "the address is in %s", region->path);
	verdict_blame(verdict, verdict->subject, signal);
	return true;
}

static const char *say_address(const struct signal_event *fault, const struct event *event)
{
	const char *address = phrase("0x%" PRIx64, fault->address);

	if (fault->address < PAGE_BYTES)
		return phrase("%s, through a null pointer", address);
	if (!event)
		return address;
	if (!event->region.mapped)
		return phrase("%s, where nothing is mapped", address);

	uint32_t protection = event->region.protection;

	return phrase("%s, in %s mapped %c%c%c", address, event->region.path ?: "anonymous memory",
		      protection & PROT_READ ? 'r' : '-', protection & PROT_WRITE ? 'w' : '-',
		      protection & PROT_EXEC ? 'x' : '-');
}

static const char *say_fault(const struct event *signal, const struct event *region)
{
	const struct signal_event *fault = &signal->signal;

	if (signal->via == VIA_SIGNAL_FRAME)
		return "left the kernel unable to push or pop a signal frame: its stack is "
		       "exhausted or corrupt";
	if (fault->signo == SIGFPE)
		return fault->code == FPE_INTDIV ? "divided by zero" : "made an arithmetic error";
	if (fault->signo == SIGILL)
		return "ran an illegal instruction";
	if (fault->signo == SIGTRAP)
		return "hit a breakpoint or trap with no debugger attached";
	if (fault->code == SI_KERNEL)
		return "faulted at no reported address, as with a wild pointer that is not even "
		       "canonical";
	return phrase("%s address %s",
		      fault->ip && fault->address == fault->ip ? "jumped to" : "touched",
		      say_address(fault, region));
}

bool fault(const struct death *death, struct verdict *verdict)
{
	const struct event *signal = death->first.signal;

	if (death_via(death) != VIA_FAULT && death_via(death) != VIA_SIGNAL_FRAME)
		return false;

	const struct stack *stack = signal->stack;
	const char *place =
		stack && stack->depth ? phrase_take(frame_describe(stack->frames[0])) : NULL;

	verdict_headline(verdict, ": it crashed%s%s", place ? " in " : "", place ?: "");
	verdict_say(verdict, "It %s.", say_fault(signal, death->first.region));
	if (death_was_passed_on(death))
		verdict_say(verdict, "A handler caught the fault, and then ended the process.");
	if (signal->signal.code != SI_KERNEL)
		verdict_detail(verdict, "address",
			       text_json(phrase("0x%" PRIx64, signal->signal.address)));
	verdict_detail(verdict, "tid", json_integer(signal->tid));
	verdict_blame(verdict, verdict->subject, signal);
	if (signal->signal.signo == SIGILL)
		verdict_advise(verdict, "check that it was built for this CPU, and for a "
					"deliberate trap at that place.");
	else if (stack && stack->depth > 1)
		verdict_advise(verdict, "this is a bug in the program; start from %s.",
			       phrase_take(stack_describe(stack, 1)));
	else if (signal->from != FROM_KERNEL_LOG)
		verdict_advise(verdict, "this is a bug in the program.");
	else
		verdict_advise(verdict, "this is a bug in the program; for its stack, explain its "
					"core file or run it under sigwatch.");
	return true;
}
