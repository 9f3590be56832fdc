/* Records each signal that a thread takes, and lets it have the effect it would have untraced. */
#include "probes/ptrace/delivery.h"

#include "probes/ptrace/capture.h"
#include "probes/ptrace/origin.h"
#include "probes/ptrace/restart.h"
#include "probes/ptrace/sends.h"

#include <sys/ptrace.h>

static struct event delivery_describe(const struct thread *thread, const siginfo_t *info,
				      const struct disposition *disposition)
{
	const struct machine *machine = &thread->machine;
	struct event event = thread_event(thread, EVENT_DELIVERY);

	event.delivery = (struct delivery_event){
		.signo = info->si_signo,
		.code = info->si_code,
		.action = disposition->action,
		.handler = disposition->action == ACTION_HANDLER ? disposition->handler : 0,
		.flags = disposition->flags,
		.blocked = thread_blocked(thread),
		.sp = machine->sp,
	};
	if (machine->call < 0)
		return event;

	/* Where the handler's flags are unknown, so is the fate of a call that SA_RESTART decides.
	 */
	bool flags_known = disposition->action != ACTION_HANDLER || disposition->handler;
	enum interruption without = interruption_of(machine->result, disposition->action, 0);

	if (flags_known ||
	    without == interruption_of(machine->result, disposition->action, SA_RESTART))
		event.delivery.interruption =
			interruption_of(machine->result, disposition->action, disposition->flags);
	if (without != INTERRUPTED_NOTHING)
		event.delivery.syscall = machine_call_name(machine);
	return event;
}

static void handler_enter(struct thread *thread, const siginfo_t *info, enum via via)
{
	struct disposition *disposition = &thread->process->dispositions[info->si_signo];
	const struct handling *last = &thread->handling;

	thread->handling = (struct handling){
		.protection_fault = via == VIA_FAULT && info->si_code == SI_KERNEL,
		.ip = thread->machine.ip,
		.sp = thread->machine.sp,
		.outer_sp = last->sp == thread->machine.sp ? last->outer_sp : last->sp,
		.fresh = true,
	};
	if (disposition->flags & SA_RESETHAND)
		*disposition = (struct disposition){ .action = ACTION_DEFAULT };
}

/* An untraced thread would have slept through a signal that has no effect. */
static void discard(struct thread *thread, const siginfo_t *info)
{
	static const struct disposition ignored = { .action = ACTION_IGNORE };

	thread->process->disturbed_time = thread->process->tracer->now;
	restart_interrupted(thread);
	if (thread->machine.call < 0 ||
	    interruption_of(thread->machine.result, ACTION_IGNORE, 0) != INTERRUPTED_EINTR)
		return;

	struct event event = delivery_describe(thread, info, &ignored);

	tracer_emit(thread->process->tracer, &event);
}

struct resumption delivery_stop(struct thread *thread, int signo)
{
	struct process *process = thread->process;
	struct resumption resumption = { .signo = signo };
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, thread->tid, 0, &info) < 0)
		return resumption;

	const struct disposition disposition = *process_disposition(process, signo);
	enum via via = origin_emit(thread, &info, disposition.action, false);
	bool forced = via == VIA_FAULT || via == VIA_SIGNAL_FRAME || via == VIA_SECCOMP;
	bool fatal = disposition.action == ACTION_DEFAULT && signal_is_fatal(signo);

	thread->handling.fresh = false;
	/* Only from outside its namespace can an init be stopped, but tracing lifts that rule. */
	if (signo == SIGSTOP && process_is_init(process) && info.si_code <= 0 && info.si_pid)
		resumption.signo = 0;
	if (!resumption.signo ||
	    (!forced && process_discards(process, signo, disposition.action))) {
		discard(thread, &info);
		return resumption;
	}

	struct event event = delivery_describe(thread, &info, &disposition);

	if (fatal)
		thread_emit_state(thread, THREAD_RUNNING);
	if (fatal || (signal_default_action(signo) == DEFAULT_CORE && !forced))
		capture_emit(thread, fatal ? CAPTURE_DEATH : CAPTURE_CALLER, &event);
	else
		tracer_emit(process->tracer, &event);
	restart_forget(thread);
	if (disposition.action == ACTION_HANDLER)
		handler_enter(thread, &info, via);
	process->explained |= fatal;
	/* A traced init survives its own fault, and would repeat it for ever. */
	resumption.detach =
		fatal && process_is_init(process) && via == VIA_FAULT && signo != SIGTRAP;
	return resumption;
}

struct resumption trap_stop(struct thread *thread, int signo)
{
	struct process *process = thread->process;

	if (signo != SIGTRAP) {
		process->stopped_time = UINT64_MAX;
		restart_stopped(thread);
		return (struct resumption){ .listen = true };
	}
	process->stopped_time = MIN(process->stopped_time, process->tracer->now);
	restart_interrupted(thread);
	return (struct resumption){ 0 };
}

void delivery_read(struct thread *thread, const siginfo_t *info, bool known, enum via via)
{
	struct process *process = thread->process;
	struct event event = thread_event(thread, EVENT_SIGNAL);

	if (!signal_is_valid(info->si_signo))
		return;
	if (known) {
		origin_emit(thread, info, process_disposition(process, info->si_signo)->action,
			    true);
	} else if (!send_claim_any(process, info->si_signo)) {
		event.signal.signo = info->si_signo;
		event.signal.blocked = true;
		tracer_emit(process->tracer, &event);
	}
	event = thread_event(thread, EVENT_DELIVERY);
	event.via = via;
	event.delivery = (struct delivery_event){ .signo = info->si_signo,
						  .code = info->si_code,
						  .action = ACTION_READ,
						  .blocked = thread_blocked(thread),
						  .sp = thread->machine.sp };
	capture_emit(thread, CAPTURE_CALLER, &event);
}
