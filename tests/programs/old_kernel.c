/* Runs a command with bpf, and every call and ptrace request newer than Linux 3.10, denied. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(test, value, skip) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, skip)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

int main(int count, char **words)
{
	struct sock_filter program[] = {
		LOAD(nr),
		UNLESS(BPF_JGT, SYS_finit_module, 1),
		RETURN(SECCOMP_RET_ERRNO | ENOSYS),
		UNLESS(BPF_JEQ, SYS_ptrace, 3),
		LOAD(args[0]),
		UNLESS(BPF_JGT, PTRACE_PEEKSIGINFO, 1),
		RETURN(SECCOMP_RET_ERRNO | EIO),
		RETURN(SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(program) / sizeof(program[0]), program };

	if (count > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
		execvp(words[1], words + 1);
	perror("old_kernel");
	return 125;
}
