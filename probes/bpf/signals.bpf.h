/* The hooks at a signal's birth and at its delivery. */
#pragma once

#include "probes/bpf/identity.bpf.h"
#include "probes/bpf/stacks.bpf.h"
#include "probes/bpf/state.bpf.h"

#include <asm/resource.h>
#include <asm/siginfo.h>
#include <asm/signal.h>

#define BIT(signo) (1ULL << ((signo)-1))
#define HARMLESS_BY_DEFAULT                                                                        \
	(BIT(SIGCHLD) | BIT(SIGURG) | BIT(SIGWINCH) | BIT(SIGCONT) | BIT(SIGSTOP) | BIT(SIGTSTP) | \
	 BIT(SIGTTIN) | BIT(SIGTTOU))
#define FAULTS (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGTRAP))
#define TERMINATIONS (BIT(SIGTERM) | BIT(SIGINT) | BIT(SIGHUP) | BIT(SIGQUIT) | BIT(SIGABRT))
#define ENOENT 2

/* The calls whose output descriptor is not their first argument, in 64-bit numbering. */
enum {
	NUMBER_SPLICE = 275,
	NUMBER_TEE = 276,
	NUMBER_COPY_FILE_RANGE = 326,
	NUMBER_EXECVE = 59,
};

static long region_found(struct task_struct *task, struct vm_area_struct *area,
			 struct region_note *note)
{
	__u64 file = (__u64)BPF_CORE_READ(area, vm_file);

	note->start = area->vm_start;
	note->end = area->vm_end;
	note->flags = area->vm_flags;
	if (file) {
		note->file_offset = area->vm_pgoff * PAGE_BYTES + note->address - note->start;
		note->file_size = PEEK(file, file, f_inode, i_size);
		/* The path is attached once the mapping's lock is released. */
		note->note.time = file;
	}
	return 0;
}

GLOBAL int region_send(__u64 time, __u64 address)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct region_note note = { note_head(NOTE_REGION, 0, pid_of(current), tid_of(current)),
				    address };
	long result = bpf_find_vma(current, address, region_found, &note, 0);

	if (result && result != -ENOENT)
		return 0;
	file_attach(time, note.note.time);
	note.note.time = time;
	return SEND(note, PRIORITY_STEP);
}

INLINE __u64 resident_pages(__u64 memory)
{
	if (bpf_core_field_exists(AS(mm_struct___atomic_rss, 0)->rss_stat.count))
		return PEEK(mm_struct___atomic_rss, memory, rss_stat.count[0].counter) +
		       PEEK(mm_struct___atomic_rss, memory, rss_stat.count[1].counter) +
		       PEEK(mm_struct___atomic_rss, memory, rss_stat.count[3].counter);
	return PEEK(mm_struct, memory, rss_stat[0].count) +
	       PEEK(mm_struct, memory, rss_stat[1].count) +
	       PEEK(mm_struct, memory, rss_stat[3].count);
}

/*
 * The OOM killer's SIGKILL looks like any other of the kernel's, so the reader decides by the
 * kernel's stack. If it was a cgroup's, the limit hit is the one with the least room left.
 */
GLOBAL int memory_send(__u64 time, __u64 task)
{
	struct memory_note note = { note_head(NOTE_MEMORY, time, process_number(task), 0), -1U >> 1,
				    0, resident_pages((__u64)PEEK(task_struct, task, mm)) };
	__u64 group = 0, tightest = 0;

	note.limit <<= 16;
	if (bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id))
		group = word_at((__u64)PEEK(task_struct, task, cgroups) + OFFSET(css_set, subsys) +
				bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id) *
					sizeof(__u64));
#pragma nounroll
	for (int depth = 0; depth < 12 && group; depth++) {
		__s64 limit = PEEK(mem_cgroup, group, memory.max);
		__s64 usage = PEEK(mem_cgroup, group, memory.usage.counter);

		if (limit - usage < (__s64)(note.limit - note.usage)) {
			note.limit = limit;
			note.usage = usage;
			tightest = group;
		}
		group = (__u64)PEEK(cgroup_subsys_state, group, parent);
	}
	if (tightest)
		cgroup_attach(time, TEXT_CGROUP,
			      (__u64)PEEK(cgroup_subsys_state, tightest, cgroup, kn));
	return SEND(note, PRIORITY_VITAL);
}

/* Two limits send SIGXCPU and SIGKILL. */
INLINE int cpu_limit_reached(__u64 task, int signo)
{
	struct call_state state;

	limit_state_read(task, RLIMIT_CPU, &state);

	__u64 seconds = signo == SIGKILL ? state.limit.hard : state.limit.soft;

	return cpu_time((__u64)PEEK(task_struct, task, signal), true) / 1000000000 >= seconds
		       ? RLIMIT_CPU
		       : RLIMIT_RTTIME;
}

/* SEND_SIG_NOINFO: the current task acted, though it called nothing of the kill family. */
GLOBAL int origin_without_info(struct signal_note *signal, __u64 task)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct user_registers *registers = current_registers(current);
	bool compat = call_is_compat(current);
	__u64 number = registers->orig_ax;

	if (!signal)
		return 0;
	if (current->flags & PF_EXITING) {
		if (signal->signo == PEEK(task_struct, task, pdeath_signal))
			signal->via = VIA_PARENT_DEATH;
		return 0;
	}

	int argument = compat                                                        ? 0
		       : number == NUMBER_TEE                                        ? 1
		       : number == NUMBER_SPLICE || number == NUMBER_COPY_FILE_RANGE ? 2
										     : 0;
	int fd = call_argument(registers, compat, argument);
	__u64 file = file_find(bpf_get_current_task(), fd);

	if (signal->signo == SIGKILL && file_name_begins(file, "cgroup.k")) {
		signal->via = VIA_CGROUP_KILL;
		cgroup_attach(signal->note.time, TEXT_OBJECT,
			      kernfs_parent((__u64)PEEK(file, file, f_inode, i_private)));
	} else if (task == bpf_get_current_task() &&
		   (signal->signo == SIGPIPE || signal->signo == SIGXFSZ)) {
		signal->via = signal->signo == SIGPIPE ? VIA_PIPE : VIA_LIMIT;
		signal->syscall = number;
		signal->detail = file ? fd : -1;
		file_attach(signal->note.time, file);
	}
	return 0;
}

/* SEND_SIG_PRIV: the current task is a bystander, unless its own exit sends the signal. */
GLOBAL int origin_in_kernel(struct signal_note *signal, __u64 task)
{
	struct task_struct *current = bpf_get_current_task_btf();
	bool exiting = current->flags & PF_EXITING;

	if (!signal)
		return 0;
	switch (signal->signo) {
	case SIGKILL:
		if (exiting && PEEK(task_struct, task, ptrace) &&
		    (__u64)PEEK(task_struct, task, parent) == bpf_get_current_task())
			signal->via = VIA_TRACER_EXIT;
		else if (exiting && inner_number(bpf_get_current_task()) == 1)
			signal->via = VIA_NAMESPACE;
		signal->detail = cpu_limit_reached(task, SIGKILL);
		break;
	case SIGXCPU:
		signal->detail = cpu_limit_reached(task, SIGXCPU);
		break;
	case SIGHUP:
	case SIGCONT:
		/* A leader gives up its terminal before its namespaces, and orphans after them. */
		signal->via = exiting && !current->nsproxy ? VIA_ORPHANED_GROUP : VIA_TERMINAL;
		terminal_attach(signal->note.time, task);
		break;
	case SIGINT:
	case SIGQUIT:
	case SIGTSTP:
	case SIGTTIN:
	case SIGTTOU:
		terminal_attach(signal->note.time, task);
		break;
	default:
		break;
	}
	return 0;
}

/* A failed signal frame forces the same SIGSEGV as a general protection fault does. */
INLINE enum via forced_segv_origin(struct task_struct *current)
{
	struct user_registers *registers = current_registers(current);
	struct thread_slot *slot = thread_slot_take(current->pid);
	__u64 trap = current->thread.trap_nr;

	/* The kernel steps back two bytes to restart a call. */
	if (slot->delivered_sp == registers->sp && slot->delivered_ip - registers->ip <= 2)
		return VIA_SIGNAL_FRAME;
	if (registers->orig_ax == NUMBER_EXECVE)
		return VIA_KERNEL;
	return trap == TRAP_GENERAL_PROTECTION || trap == TRAP_BOUNDS || trap == TRAP_OVERFLOW
		       ? VIA_FAULT
		       : VIA_SIGNAL_FRAME;
}

/* A siginfo that the kernel filled in. What this leaves unknown, the reader gets from the code. */
GLOBAL int origin_with_info(struct signal_note *signal, struct signal_info *info, __u64 task)
{
	struct task_struct *current = bpf_get_current_task_btf();
	bool to_self = task == bpf_get_current_task();

	if (!signal || !info)
		return 0;
	if (info->code == SI_TIMER) {
		signal->detail = info->timer;
	} else if (info->code > 0 && info->code <= CLD_CONTINUED &&
		   (signal->signo == SIGCHLD ||
		    (current->flags & PF_EXITING &&
		     signal->signo == current->group_leader->exit_signal))) {
		signal->via = VIA_CHILD;
	} else if (to_self && signal->signo == SIGSYS && info->code == SYS_SECCOMP) {
		signal->via = VIA_SECCOMP;
		signal->syscall = info->fd_or_syscall;
	} else if (to_self && signal->signo == SIGSEGV && info->code == SI_KERNEL) {
		signal->via = forced_segv_origin(current);
	} else if (to_self && FAULTS & BIT(signal->signo) && info->code > 0) {
		signal->via = signal->signo == SIGTRAP && info->code == TRAP_PERF ? VIA_PERF_TRAP
										  : VIA_FAULT;
		signal->address = info->address;
	} else if (info->code == SI_SIGIO || (info->code > 0 && info->code <= POLL_HUP)) {
		signal->via = VIA_DESCRIPTOR;
		signal->detail = info->fd_or_syscall;
	} else if (info->code < 0 && info->code != SI_MESGQ) {
		signal->via = VIA_KERNEL;
	}
	return 0;
}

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

/*
 * An interrupt can land inside a call of the kill family, and sigqueue's caller can choose any
 * code. But only a true send has its siginfo on the caller's own kernel stack, or, for kill on
 * newer kernels, has none.
 */
INLINE enum via send_call(struct task_struct *current, __u64 info, int signo, __u8 *scope)
{
	struct user_registers *registers = current_registers(current);
	bool compat = call_is_compat(current);
	const volatile struct call_filter *call = call_filter_of(registers->orig_ax, compat);

	if (!via_is_send(call->via) || current->flags & PF_EXITING)
		return VIA_UNKNOWN;
	if (info != SEND_SIG_NOINFO && info - (__u64)current->stack >= THREAD_STACK_BYTES)
		return VIA_UNKNOWN;

	int first = call_argument(registers, compat, 0);
	int second = call_argument(registers, compat, 1),
	    third = call_argument(registers, compat, 2);

	if ((call->signal_argument == 1 ? second : third) != signo)
		return VIA_UNKNOWN;
	if (call->via == VIA_KILL && first <= 0)
		*scope = first == -1 ? SCOPE_ALL : SCOPE_GROUP;
	return call->via;
}

/* Whether the current task is the one that acted, rather than one that happened to be running. */
INLINE bool current_is_sender(struct task_struct *current, const struct signal_note *signal,
			      const struct signal_info *info)
{
	enum via via = signal->via;

	if (via == VIA_CHILD)
		return info->pid == pid_of(current);
	if (via == VIA_TERMINAL)
		return current->flags & PF_EXITING && current->files == 0 &&
		       !current->signal->live.counter && current->signal->leader;
	return via == VIA_PIPE || via == VIA_CGROUP_KILL || via == VIA_PARENT_DEATH ||
	       via == VIA_NAMESPACE || via == VIA_TRACER_EXIT || via == VIA_ORPHANED_GROUP;
}

/* Everything but a send by a process. Returns whether the current task is the sender. */
GLOBAL int kernel_signal_examine(struct signal_note *signal, __u64 info_address, __u64 task)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct signal_info info = { 0 };

	if (!signal)
		return 0;
	if (info_address == SEND_SIG_NOINFO) {
		signal->via = VIA_KERNEL;
		origin_without_info(signal, task);
	} else if (info_address == SEND_SIG_PRIV) {
		signal->code = SI_KERNEL;
		origin_in_kernel(signal, task);
	} else {
		bpf_probe_read_kernel(&info, sizeof(info), (void *)info_address);
		signal->code = info.code;
		origin_with_info(signal, &info, task);
	}
	return current_is_sender(current, signal, &info);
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

/* Arguments: signal, siginfo, receiver, whether it is for the whole process, result. */
SEC("tp_btf/signal_generate")
int signal_generated(__u64 *context)
{
	struct task_struct *task = (struct task_struct *)context[2];
	struct task_struct *current = bpf_get_current_task_btf();
	int pid = pid_of(task), actor = pid_of(current), signo = context[0];
	bool wanted = is_watched(pid) || pid == settings.recorder;
	__u64 plain[2]; /* the siginfo and the receiver, as numbers */

	if (!wanted && !is_watched(actor))
		return 0;
	bpf_probe_read_kernel(plain, sizeof(plain), &context[1]);

	__u64 time = bpf_ktime_get_ns();
	__u64 handler = word_at((__u64)&task->sighand->action[0] +
				(signo - 1ULL) % 64 * sizeof(struct kernel_sigaction));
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
	signal.via = send_call(current, plain[0], signo, &signal.scope);
	if (signal.via) {
		signal.code = signal.scope == SCOPE_THREAD ? SI_TKILL : SI_USER;
		signal.detail = 0;
		if (signal.via >= VIA_SIGQUEUE && plain[0])
			claim_read(&signal, plain[0]);
		signal.sender = identify(current, priority);
		signal.sender_tid = tid_of(current);
		if (is_watched(actor) &&
		    (decisive ||
		     site_has_budget(time, mix(current_registers(current)->sp + signo, actor))))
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
SEC("tp_btf/signal_deliver")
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
