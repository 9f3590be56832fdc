/* The signals that a core shows: where each came from, and what was at a fault's address. */
#include "probes/calls.h"
#include "probes/imports/core_reading.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>

/* In the frame that the kernel pushes, the siginfo follows a ucontext with a 64-bit mask. */
#define SIGINFO_OFFSET (offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t))
#define CONTEXT_SLOT(slot) (offsetof(ucontext_t, uc_mcontext) + 8 * (slot))

static void emit_region(const struct core_reading *reading, pid_t tid, uint64_t address)
{
	const struct core_range *segment = core_range_find(reading->core.segments, address);
	const struct core_range *file = core_range_find(reading->core.mappings, address);
	struct event event = core_event(reading, EVENT_REGION, tid);

	/* Only the kernel lists every segment. */
	if (!segment && reading->core.from_debugger)
		return;
	event.region.address = address;
	if (segment) {
		event.region.mapped = true;
		event.region.start = segment->start;
		event.region.end = segment->end;
		event.region.protection = (segment->flags & PF_R ? PROT_READ : 0) |
					  (segment->flags & PF_W ? PROT_WRITE : 0) |
					  (segment->flags & PF_X ? PROT_EXEC : 0);
		event.region.path = file ? file->path : NULL;
		event.region.file_offset = file ? file->file_offset + address - file->start : 0;
	}
	event_emit(reading->sink, &event);
}

static struct event signal_of(const struct core_reading *reading, const siginfo_t *info, pid_t tid)
{
	struct event event = core_event(reading, EVENT_SIGNAL, tid);

	event.via = via_from_siginfo(info->si_signo, info->si_code);
	event.signal.signo = info->si_signo;
	event.signal.code = info->si_code;
	event.signal.action = ACTION_DEFAULT;
	if (event.via == VIA_FAULT || event.via == VIA_TGKILL || event.via == VIA_SECCOMP)
		event.signal.scope = SCOPE_THREAD;
	if (event.via == VIA_FAULT && info->si_code != SI_KERNEL) {
		event.signal.address = (uint64_t)info->si_addr;
		emit_region(reading, tid, event.signal.address);
	}
	return event;
}

/*
 * Crash reporters catch a fault and then abort. The fault's siginfo is still on the stack if the
 * handler asked for it; otherwise that space holds old bytes, so it must agree with the context.
 */
static void emit_handled_fault(const struct core_reading *reading, const struct core_thread *thread)
{
	struct span frame = core_file_memory(&reading->core, thread->signal_context);
	const struct stack *whole = thread->stack;
	siginfo_t info;

	if (!thread->signal_context || !span_copy(frame, SIGINFO_OFFSET, &info, sizeof(info)) ||
	    info.si_code == SI_KERNEL || via_from_siginfo(info.si_signo, info.si_code) != VIA_FAULT)
		return;

	bool of_memory = info.si_signo == SIGSEGV || info.si_signo == SIGBUS;
	uint32_t first = whole->depth;

	if ((uint64_t)info.si_addr != span_u64(frame, CONTEXT_SLOT(of_memory ? REG_CR2 : REG_RIP)))
		return;
	while (first && !frame_is_signal_frame(whole->frames[first - 1]))
		first--;

	struct stack *stack = stack_new(whole->depth - first, whole->end);
	struct event event = signal_of(reading, &info, thread->status->pr_pid);
	struct event delivery = core_event(reading, EVENT_DELIVERY, event.tid);

	memcpy(stack->frames, whole->frames + first, stack->depth * sizeof(void *));
	event.stack = delivery.stack = stack;
	event.signal.sender_tid = event.tid;
	event.signal.action = ACTION_HANDLER;
	event.signal.ip = span_u64(frame, CONTEXT_SLOT(REG_RIP));
	event.signal.sp = span_u64(frame, CONTEXT_SLOT(REG_RSP));
	event_emit(reading->sink, &event);
	delivery.delivery =
		(struct delivery_event){ info.si_signo,
					 info.si_code,
					 ACTION_HANDLER,
					 .flags = SA_SIGINFO,
					 .handler_frame =
						 first > 1 ? whole->frames[first - 2] : NULL,
					 .sp = event.signal.sp };
	event_emit(reading->sink, &delivery);
	stack_unref(stack);
}

static bool is_sending(const struct core_thread *thread)
{
	uint64_t call = thread->registers.orig_rax;

	return call == SYS_kill || call == SYS_tkill || call == SYS_tgkill;
}

static void emit_signal(const struct core_reading *reading, const struct core_thread *thread)
{
	const siginfo_t *info = &reading->core.signal;
	struct event event = signal_of(reading, info, thread->status->pr_pid);
	struct event delivery = core_event(reading, EVENT_DELIVERY, event.tid);
	struct identity outsider = IDENTITY_UNKNOWN;
	bool own = info->si_pid == reading->pid, caused_here = false;

	outsider.pid = info->si_pid;
	outsider.uid = info->si_uid;
	if (event.via == VIA_KILL && own && info->si_signo == SIGXFSZ && !is_sending(thread)) {
		event.via = VIA_LIMIT;
		event.signal.resource = RLIMIT_FSIZE;
		caused_here = true;
	} else if (event.via == VIA_KILL || event.via == VIA_TGKILL) {
		event.signal.sender =
			identity_ref(own ? reading->identity : NULL) ?: identity_new(&outsider);
		caused_here = own && is_sending(thread);
	} else if (event.via == VIA_SIGQUEUE) {
		event.signal.claimed_pid = info->si_pid;
	} else if (event.via == VIA_SECCOMP) {
		event.signal.syscall = syscall_name(info->si_arch, info->si_syscall);
	} else if (event.via == VIA_LIMIT && info->si_signo == SIGXCPU) {
		event.signal.resource = RLIMIT_CPU;
	}
	if (caused_here || event.via == VIA_FAULT || event.via == VIA_SECCOMP) {
		event.stack = thread->stack;
		event.signal.sender_tid = event.tid;
		event.signal.ip = thread->registers.rip;
		event.signal.sp = thread->registers.rsp;
	}
	event_emit(reading->sink, &event);
	identity_unref(event.signal.sender);

	delivery.stack = thread->stack;
	delivery.delivery = (struct delivery_event){ info->si_signo, info->si_code, ACTION_DEFAULT,
						     .blocked = thread->status->pr_sighold,
						     .sp = thread->registers.rsp };
	if (!reading->core.from_debugger)
		event_emit(reading->sink, &delivery);
}

void core_emit_signals(const struct core_reading *reading, const struct core_thread *thread)
{
	emit_handled_fault(reading, thread);
	emit_signal(reading, thread);
}
