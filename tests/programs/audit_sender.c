/*
 * audit_sender CALL PID SIGNAL [COUNT]: sends with one call of the kill family; or, if CALL is
 * "all", with each of them on both the 64-bit and the 32-bit ABI.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct call {
	const char *name;
	long number;
	long number_32;
	const char *arguments; /* p: the pid, f: a pidfd, s: the signal, i: a siginfo */
} calls[] = {
	{ "kill", SYS_kill, 37, "ps" },
	{ "tkill", SYS_tkill, 238, "ps" },
	{ "tgkill", SYS_tgkill, 270, "pps" },
	{ "rt_sigqueueinfo", SYS_rt_sigqueueinfo, 178, "psi" },
	{ "rt_tgsigqueueinfo", SYS_rt_tgsigqueueinfo, 335, "ppsi" },
	{ "pidfd_send_signal", SYS_pidfd_send_signal, 424, "fs" },
};

static long call_32(long number, const long *a)
{
	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(a[0]), "c"(a[1]), "d"(a[2]), "S"(a[3])
			 : "r8", "r9", "r10", "r11", "memory");
	return (int)number;
}

static bool send_with(const struct call *call, bool compat, long pid, long signo)
{
	static siginfo_t *info;
	long a[4] = { 0 };

	info = info
		       ?: mmap(NULL, sizeof(*info), PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	info->si_signo = signo;
	info->si_code = SI_QUEUE;
	for (int i = 0; call->arguments[i]; i++) {
		char kind = call->arguments[i];

		a[i] = kind == 'p' ? pid : kind == 's' ? signo : (long)info;
		if (kind == 'f')
			a[i] = syscall(SYS_pidfd_open, pid, 0);
	}
	return !(compat ? call_32(call->number_32, a)
			: syscall(call->number, a[0], a[1], a[2], a[3]));
}

int main(int argc, char **argv)
{
	long pid = atol(argv[2]), signo = atol(argv[3]);
	bool all = !strcmp(argv[1], "all"), sent = true;

	for (long count = argc > 4 ? atol(argv[4]) : 1; count > 0; count--) {
		for (const struct call *call = calls; call < calls + sizeof(calls) / sizeof(*calls);
		     call++) {
			if (all || !strcmp(argv[1], call->name))
				sent &= send_with(call, false, pid, signo);
			if (all)
				sent &= send_with(call, true, pid, signo);
		}
	}
	return !sent;
}
