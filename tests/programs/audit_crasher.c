/* audit_crasher HOW: dies in one of the ways that the kernel or audit writes a line about. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *store(void *address)
{
	*(volatile int *)address = 1; /* NOLINT(*FixedAddressDereference): meant to crash */
	return NULL;
}

static void *worker(void *address)
{
	prctl(PR_SET_NAME, "pool worker");
	return store(address);
}

static void nest(int signo)
{
	raise(signo);
}

static void overflow_alternate_stack(void)
{
	static char room[1 << 20];

	sigaltstack(&(stack_t){ .ss_sp = room + sizeof(room) / 2, .ss_size = 16384 }, NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = nest, .sa_flags = SA_ONSTACK | SA_NODEFER },
		  NULL);
	raise(SIGUSR1);
}

static void break_filter(void)
{
	struct sock_filter kill_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &kill_all });
	syscall(SYS_getppid);
}

int main(int argc, char **argv)
{
	const char *how = argv[1];
	pthread_t thread;

	prctl(PR_SET_NAME, how);
	if (!strcmp(how, "thread") && !pthread_create(&thread, NULL, worker, (void *)0x20))
		pthread_join(thread, NULL);
	if (!strcmp(how, "wild"))
		store((void *)0xdead000000000000);
	if (!strcmp(how, "opcode"))
		__builtin_trap();
	if (!strcmp(how, "divide"))
		__asm__ volatile("xor %%ecx, %%ecx; div %%ecx" ::: "eax", "ecx", "edx");
	if (!strcmp(how, "altstack"))
		overflow_alternate_stack();
	if (!strcmp(how, "sigreturn"))
		__asm__ volatile("mov $8, %%rsp; syscall" ::"a"(SYS_rt_sigreturn));
	if (!strcmp(how, "seccomp"))
		break_filter();
	if (!strcmp(how, "abort"))
		abort();
	while (!strcmp(how, "hog"))
		memset(sbrk(1 << 20), 1, 1 << 20);
	return 2;
}
