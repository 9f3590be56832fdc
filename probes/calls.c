/* The table of watched calls, and system call numbers and names. */
#include "probes/calls.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

#include <asm/sockios.h>

/* clang-format off */
#define SENDS(name, via, signal) { name, via, .input_argument = -1, .signal_argument = (signal) }
#define SETS(name, via, input) { name, via, .input_argument = (input), .signal_argument = -1 }
#define PLAIN(name, via) SETS(name, via, -1)
#define ASKS(name, via, input, argument, ...) \
	{ name, via, argument, G_N_ELEMENTS(((uint32_t[]){ __VA_ARGS__ })), { __VA_ARGS__ }, input, -1 }

#define ARMING_COMMANDS F_SETFL, F_SETOWN, F_SETOWN_EX, F_SETSIG, F_SETLEASE, F_NOTIFY
#define SIGNALLING_LIMITS RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_STACK, RLIMIT_SIGPENDING, RLIMIT_RTTIME

const struct watched_call watched_calls[] = {
	SENDS("kill", VIA_KILL, 1),
	SENDS("tkill", VIA_TKILL, 1),
	SENDS("tgkill", VIA_TGKILL, 2),
	SENDS("rt_sigqueueinfo", VIA_SIGQUEUE, 1),
	SENDS("rt_tgsigqueueinfo", VIA_TGSIGQUEUE, 2),
	SENDS("pidfd_send_signal", VIA_PIDFD, 1),
	SETS("rt_sigaction", VIA_SIGACTION, 1),
	SETS("sigaltstack", VIA_SIGALTSTACK, 0),
	PLAIN("setitimer", VIA_SETITIMER),
	PLAIN("alarm", VIA_ALARM),
	PLAIN("timer_create", VIA_TIMER_CREATE),
	SETS("timer_settime", VIA_TIMER_SETTIME, 2),
	SETS("timer_settime64", VIA_TIMER_SETTIME, 2),
	PLAIN("timer_delete", VIA_TIMER_DELETE),
	ASKS("fcntl", VIA_FCNTL, -1, 1, ARMING_COMMANDS),
	ASKS("fcntl64", VIA_FCNTL, -1, 1, ARMING_COMMANDS),
	ASKS("ioctl", VIA_IOCTL, 2, 1, FIOASYNC, FIOSETOWN, SIOCSPGRP),
	SETS("perf_event_open", VIA_PERF_EVENT_OPEN, 0),
	ASKS("prctl", VIA_PRCTL, -1, 0, PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_DUMPABLE),
	ASKS("setrlimit", VIA_SETRLIMIT, 1, 0, SIGNALLING_LIMITS),
	ASKS("prlimit64", VIA_PRLIMIT, 2, 1, SIGNALLING_LIMITS),
	PLAIN("setuid", VIA_SETUID),
	PLAIN("setuid32", VIA_SETUID),
	PLAIN("setreuid", VIA_SETREUID),
	PLAIN("setreuid32", VIA_SETREUID),
	PLAIN("setresuid", VIA_SETRESUID),
	PLAIN("setresuid32", VIA_SETRESUID),
	PLAIN("setgid", VIA_SETGID),
	PLAIN("setgid32", VIA_SETGID),
	PLAIN("setregid", VIA_SETREGID),
	PLAIN("setregid32", VIA_SETREGID),
	PLAIN("setresgid", VIA_SETRESGID),
	PLAIN("setresgid32", VIA_SETRESGID),
	PLAIN("capset", VIA_CAPSET),
	ASKS("seccomp", VIA_SECCOMP, -1, 0, SECCOMP_SET_MODE_STRICT, SECCOMP_SET_MODE_FILTER),
	ASKS("ptrace", VIA_PTRACE, -1, 0, PTRACE_ATTACH, PTRACE_SEIZE, PTRACE_SETOPTIONS,
	     PTRACE_POKETEXT, PTRACE_POKEDATA, PTRACE_SETREGS, PTRACE_SETREGSET, PTRACE_DETACH),
	PLAIN("process_vm_writev", VIA_VM_WRITE),
	PLAIN("rt_sigtimedwait", VIA_SIGWAIT),
	PLAIN("rt_sigtimedwait_time64", VIA_SIGWAIT),
};
/* clang-format on */

const size_t watched_call_count = G_N_ELEMENTS(watched_calls);

/* libseccomp's architecture tokens are the AUDIT_ARCH_ values. */
int watched_call_number(const struct watched_call *call, uint32_t arch)
{
	return MAX(seccomp_syscall_resolve_name_arch(arch, call->name), -1);
}

#define NUMBERS_MAX 1024
#define ARCHES_MAX 8

struct arch_table {
	uint32_t arch;
	const struct watched_call *calls[NUMBERS_MAX];
	const char *names[NUMBERS_MAX];
};

/* NULL past ARCHES_MAX, which only a garbled log reaches. */
static struct arch_table *arch_table_find(uint32_t arch)
{
	static thread_local struct arch_table *tables[ARCHES_MAX];
	int slot = 0;

	for (; slot < ARCHES_MAX && tables[slot]; slot++)
		if (tables[slot]->arch == arch)
			return tables[slot];
	if (slot == ARCHES_MAX || seccomp_syscall_resolve_name_arch(arch, "kill") < 0)
		return NULL;

	struct arch_table *table = tables[slot] = g_new0(struct arch_table, 1);

	table->arch = arch;
	for (size_t i = 0; i < watched_call_count; i++) {
		unsigned number = watched_call_number(&watched_calls[i], arch);

		if (number < NUMBERS_MAX)
			table->calls[number] = &watched_calls[i];
	}
	return table;
}

const struct watched_call *watched_call_find(uint32_t arch, int number)
{
	struct arch_table *table = arch_table_find(arch);

	return table && (unsigned)number < NUMBERS_MAX ? table->calls[number] : NULL;
}

bool watched_call_matters(const struct watched_call *call, const uint64_t *arguments)
{
	if (call->input_argument >= 0 && !arguments[call->input_argument])
		return false;
	for (int i = 0; i < call->request_count; i++)
		if (call->requests[i] == (uint32_t)arguments[call->request_argument])
			return true;
	return !call->request_count;
}

const char *syscall_name(uint32_t arch, int number)
{
	struct arch_table *table = (unsigned)number < NUMBERS_MAX ? arch_table_find(arch) : NULL;

	if (table && table->names[number])
		return table->names[number];

	g_autofree char *name = table ? seccomp_syscall_resolve_num_arch(arch, number) : NULL;

	if (!name)
		name = g_strdup_printf("%d", number);

	const char *kept = string_intern(name);

	if (table)
		table->names[number] = kept;
	return kept;
}
