/* Uses signals as language runtimes do, and ends well. Nothing here deserves a warning. */
#include "reproducers/support/scenario.h"

static char *safepoint;

static void on_safepoint(int signo)
{
	mprotect(safepoint, PAGE, PROT_READ | PROT_WRITE);
}

static void child(void)
{
	handle(SIGSEGV, SIG_DFL, 0);
	handle(SIGPIPE, SIG_DFL, 0);
	exec_successor("exit", -1);
}

int main(void)
{
	be_victim();
	must(altstack_set(16 * PAGE));
	handle(SIGPIPE, SIG_IGN, 0);
	handle(SIGSEGV, on_safepoint, SA_ONSTACK);
	handle(SIGURG, count_signal, SA_ONSTACK | SA_RESTART);
	handle(SIGCHLD, count_signal, SA_RESTART);
	safepoint = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int collection = 0; collection < 20; collection++) {
		must(mprotect(safepoint, PAGE, PROT_NONE));
		*(volatile char *)safepoint = 1;
		raise(SIGURG);
	}
	process_run(child);
}
