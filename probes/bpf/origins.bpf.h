/* Establishes where a signal truly came from. */
#pragma once

#include "probes/bpf/identity.bpf.h"
#include "probes/bpf/stacks.bpf.h"
#include "probes/bpf/state.bpf.h"

#include <asm/resource.h>
#include <asm/siginfo.h>
#include <asm/signal.h>

#define BIT(signo) (1ULL << ((signo) - 1))
#define HARMLESS_BY_DEFAULT                                                                        \
	(BIT(SIGCHLD) | BIT(SIGURG) | BIT(SIGWINCH) | BIT(SIGCONT) | BIT(SIGSTOP) | BIT(SIGTSTP) | \
	 BIT(SIGTTIN) | BIT(SIGTTOU))
#define FAULTS (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGTRAP))
#define TERMINATIONS (BIT(SIGTERM) | BIT(SIGINT) | BIT(SIGHUP) | BIT(SIGQUIT) | BIT(SIGABRT))

/* The calls whose output descriptor is not their first argument, in 64-bit numbering. */
enum {
	NUMBER_SPLICE = 275,
	NUMBER_TEE = 276,
	NUMBER_COPY_FILE_RANGE = 326,
	NUMBER_EXECVE = 59,
};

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

/*
 * An interrupt can land inside a call of the kill family, and sigqueue's caller can choose any
 * code. But only a true send has its siginfo on the caller's own kernel stack, or, for kill on
 * newer kernels, has none.
 */
INLINE enum via send_call(struct task_struct *current, struct user_registers *registers, __u64 info,
			  int signo, __u8 *scope)
{
	bool compat = call_is_compat(current);
	const volatile struct call_filter *call = call_filter_of(registers->orig_ax, compat);

	if (!via_is_send(call->via) || current->flags & PF_EXITING)
		return VIA_UNKNOWN;

	/* The verifier may know these as pointers, which it lets us compare but not subtract. */
	__u64 bottom = (__u64)current->stack, top = (__u64)registers;

	OPAQUE(bottom);
	OPAQUE(top);
	if (info != SEND_SIG_NOINFO && (info < bottom || info > top))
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
