/* A seccomp filter answers a system call by killing the process, or with an unhandled SIGSYS. */
#include "reproducers/support/scenario.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>

static void install_filter(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpriority, 0, 1),
		BPF_STMT(BPF_RET | BPF_K,
			 variant("trap") ? SECCOMP_RET_TRAP : SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	if (variant("trap") ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
			    : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter))
		skipped("needs seccomp filters: %m");
}

int main(void)
{
	be_victim();
	install_filter();
	return getpriority(PRIO_PROCESS, 0);
}
