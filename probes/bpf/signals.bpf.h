/* The hooks at a signal's birth and at its delivery. */
#pragma once

#include "probes/bpf/memory.bpf.h"
#include "probes/bpf/origins.bpf.h"

/* At light depth, nothing else would tell what was set up to send a fatal signal. */
INLINE void source_snapshot_send(struct signal_note *signal, __u64 task)
{
	__u64 time = signal->note.time - 1;
	int signo = signal->signo;

	if (signal->via == VIA_DESCRIPTOR || signo == SIGIO)
		descriptors_send(task, time);
	if (signal->via == VIA_SIGNAL_FRAME || signal->via == VIA_FAULT)
		thread_state_send(task, time);
	if (signo == SIGXFSZ || signo == SIGIO)
		limit_snapshot_send(task, time, signo == SIGIO ? RLIMIT_SIGPENDING : RLIMIT_FSIZE);
	else if (signo == SIGXCPU || (signo == SIGKILL && signal->via == VIA_UNKNOWN))
		limit_snapshot_send(task, time, signal->detail);
}

/* The stack and the memory behind a signal that the current thread brought on itself. */
GLOBAL int cause_attach(struct signal_note *signal, int fatal)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct user_registers *registers = current_registers(current);

	if (!signal)
		return 0;

	__u64 time = signal->note.time;

	signal->sender_tid = tid_of(current);
	signal->ip = registers->ip;
	signal->sp = registers->sp;
	if (!fatal && !site_has_budget(time, mix(registers->sp + signal->signo, registers->ip)))
		return 0;
	if (signal->via == VIA_FAULT && signal->code != SI_KERNEL)
		region_send(time - 1, signal->address);
	stack_attach(time, fatal || signal->via == VIA_FAULT || signal->signo == SIGABRT);
	return 0;
}

INLINE bool is_self_inflicted(const struct signal_note *signal)
{
	enum via via = signal->via;

	return via == VIA_FAULT || via == VIA_SIGNAL_FRAME || via == VIA_PIPE ||
	       via == VIA_SECCOMP || (via == VIA_LIMIT && signal->signo == SIGXFSZ);
}

/* What a caller that may supply its own siginfo put there. */
GLOBAL int claim_read(struct signal_note *signal, __u64 info_address)
{
	struct signal_info info = { 0 };

	if (!signal)
		return 0;
	bpf_probe_read_kernel(&info, sizeof(info), (void *)info_address);
	signal->code = info.code;
	signal->detail = info.code == SI_USER || info.code == SI_TKILL ? 0 : info.pid;
	return 0;
}

INLINE void kernel_stack_attach(void *context, __u64 time)
{
	struct kernel_stack_note *note = attachment_begin(NOTE_KERNEL_STACK, time, sizeof(*note));

	if (note)
		attachment_end(note, bpf_get_stack(context, note->addresses,
						   sizeof(note->addresses), 0) > 0);
}

/*
 * A direct load is far cheaper than a helper, but needs an offset that the verifier knows. Adding
 * one bit of it at a time gives it one on each path.
 */
INLINE __u64 handler_of(struct task_struct *task, int signo)
{
	const struct kernel_sigaction *action = (void *)&task->sighand->action[0];

#pragma unroll
	for (int bit = 1; bit < 64; bit *= 2) {
		if ((signo - 1) & bit) {
			action += bit;
			OPAQUE(action);
		}
	}
	return action->handler;
}

/* Arguments: signal, siginfo, receiver, whether it is for the whole process, result. */
SEC("hook/signal_generate")
int signal_generated(__u64 *context)
{
	struct task_struct *task = (struct task_struct *)context[2];
	struct task_struct *current = bpf_get_current_task_btf();
	int pid = pid_of(task), actor = pid_of(current), signo = context[0];
	bool wanted = is_watched(pid) || pid == settings.recorder;
	__u64 plain[2] = { 0 }; /* the siginfo and the receiver, as numbers */

	if (!wanted && !is_watched(actor))
		return 0;

	struct user_registers *registers = current_registers(current);
	__u64 time = bpf_ktime_get_ns();
	__u64 handler = handler_of(task, signo);
	struct signal_note signal = {
		.note = note_head(NOTE_SIGNAL, time, pid, tid_of(task)),
		.detail = -1,
		.syscall = -1,
		.signo = signo,
		.result = context[4], /* the kernel numbers them alike */
		.scope = context[3] ? SCOPE_PROCESS : SCOPE_THREAD,
		.action = ACTION_DEFAULT + (handler < 2 ? handler : 2),
		.blocked = task->blocked.sig[0] >> (signo - 1) & 1,
	};
	bool fatal =
		!handler && !(HARMLESS_BY_DEFAULT & BIT(signo)) && signal.result != RESULT_IGNORED;
	bool decisive = fatal && !signal.blocked;
	enum priority priority = decisive ? PRIORITY_VITAL
				 : fatal || (TERMINATIONS | FAULTS | BIT(SIGSTOP)) & BIT(signo)
					 ? PRIORITY_STEP
					 : PRIORITY_ROUTINE;

	signal.note.compat = call_is_compat(current);
	signal.note.actor = actor;
	signal.via = send_call(current, registers, context[1], signo, &signal.scope);
	if (!signal.via || signal.via >= VIA_SIGQUEUE)
		bpf_probe_read_kernel(plain, sizeof(plain), &context[1]);
	if (signal.via) {
		signal.code = signal.scope == SCOPE_THREAD ? SI_TKILL : SI_USER;
		signal.detail = 0;
		if (signal.via >= VIA_SIGQUEUE && plain[0])
			claim_read(&signal, plain[0]);
		signal.sender = identify(current, priority);
		signal.sender_tid = tid_of(current);
		if (is_watched(actor) &&
		    (decisive || site_has_budget(time, mix(registers->sp + signo, actor))))
			stack_attach(time, decisive || FAULTS & BIT(signo) || signo == SIGABRT);
	} else {
		if (!wanted)
			return 0;
		if (kernel_signal_examine(&signal, plain[0], plain[1])) {
			signal.sender = identify(current, priority);
			signal.sender_tid = tid_of(current);
		}
		if (fatal && !settings.full && site_has_budget(time, plain[1] + signo))
			source_snapshot_send(&signal, plain[1]);
		if (is_self_inflicted(&signal)) {
			cause_attach(&signal, decisive);
		} else if (signo == SIGKILL && !signal.via) {
			memory_send(time, plain[1]);
			kernel_stack_attach(context, time);
		}
	}
	if (decisive) {
		struct thread_slot *slot = thread_slot_take(task->pid);

		slot->doomed_by = signo;
		slot->doom_code = signal.code;
	}
	if (fatal)
		thread_slot_take(task->tgid)->fatal_seen = true;
	SEND(signal, priority);
	return 0;
}

/*
 * Some kernels skip a few of the hooks that would run in an interrupt, and count nothing. A signal
 * that killed at once is still in the queue, where the kernel's own code says what sent it.
 */
GLOBAL int unseen_signal_send(__u64 time)
{
	__u64 task = bpf_get_current_task(), shared = (__u64)PEEK(task_struct, task, signal);
	__u64 queue = shared + OFFSET(signal_struct, shared_pending);
	int signo = PEEK(signal_struct, shared, group_exit_code);
	struct signal_info info = { 0 };

	if (!(PEEK(sigpending, queue, signal.sig[0]) >> (signo - 1U) % 64 & 1))
		queue = task + OFFSET(task_struct, pending);

	/* The list's head is the queue's first member, and the newest entry is its last. */
	__u64 newest = word_at(queue + sizeof(__u64));

	if (newest == queue)
		return 0;
	bpf_probe_read_kernel(&info, sizeof(info), (void *)newest + OFFSET(sigqueue, info));
	if (info.signo != signo || signo == SIGKILL || (info.code <= 0 && info.code != SI_TIMER))
		return 0;

	struct signal_note signal = {
		.note = note_head(NOTE_SIGNAL, time, process_number(task), thread_number(task)),
		.code = info.code,
		.detail = info.code == SI_TIMER    ? info.timer
			  : info.code == SI_KERNEL ? -1
						   : info.fd_or_syscall,
		.syscall = -1,
		.signo = signo,
		.action = ACTION_DEFAULT,
	};

	return SEND(signal, PRIORITY_VITAL);
}

/* Arguments: signal, siginfo, action. */
SEC("hook/signal_deliver")
int signal_delivered(__u64 *context)
{
	struct task_struct *current = bpf_get_current_task_btf();
	int pid = pid_of(current);

	if (!is_watched(pid))
		return 0;

	struct user_registers *registers = current_registers(current);
	struct kernel_sigaction *action = (struct kernel_sigaction *)context[2];
	struct thread_slot *slot = thread_slot_take(current->pid);
	__s64 result = registers->ax;
	struct delivery_note delivery = {
		.note = note_head(NOTE_DELIVERY, bpf_ktime_get_ns(), pid, tid_of(current)),
		.blocked = current->blocked.sig[0],
		.sp = registers->sp,
		.syscall = registers->orig_ax,
		.result = result < 0 && result > -4096 ? result : 0,
		.signo = context[0],
	};

	delivery.note.compat = registers->cs == USER32_CS;
	/* Every thread of a dying process takes a made-up SIGKILL, whatever the true signal was. */
	if (delivery.signo == SIGKILL) {
		if (current->pid == current->tgid && !slot->fatal_seen)
			unseen_signal_send(delivery.note.time - 1);
		if (!slot->doomed_by || slot->doomed_by != current->signal->group_exit_code)
			return 0;
		delivery.signo = slot->doomed_by;
		delivery.code = slot->doom_code;
	} else {
		bpf_probe_read_kernel(&delivery.code, sizeof(delivery.code),
				      &((struct signal_info *)context[1])->code);
		delivery.handler = action->handler;
		delivery.flags = action->flags;
	}
	slot->doomed_by = 0;

	bool fatal = !delivery.handler && !(HARMLESS_BY_DEFAULT & BIT(delivery.signo));

	if (fatal)
		stack_attach(delivery.note.time, true);
	if (delivery.handler > 1) {
		slot->delivered_ip = registers->ip;
		slot->delivered_sp = delivery.sp;
		if (delivery.sp - current->sas_ss_sp > current->sas_ss_size)
			slot->main_sp = delivery.sp;
	}
	SEND(delivery, fatal                                           ? PRIORITY_VITAL
		       : (TERMINATIONS | FAULTS) & BIT(delivery.signo) ? PRIORITY_STEP
								       : PRIORITY_ROUTINE);
	return 0;
}
