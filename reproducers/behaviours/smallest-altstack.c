/* What is the smallest alternate stack that sigaltstack accepts, and the smallest that works? */
#include "reproducers/support/scenario.h"

#define STEP 64
#define AMPLE (16 * PAGE)

static size_t size;

static void try_accepting(void)
{
	_exit(altstack_set(size) != 0);
}

static void leave(int signo)
{
	syscall(SYS_exit_group, 0);
}

static void try_delivering(void)
{
	handle(SIGUSR1, leave, SA_ONSTACK);
	if (!altstack_set(size))
		raise(SIGUSR1);
	_exit(1);
}

static size_t smallest(void (*attempt)(void))
{
	size_t failing = 0, working = AMPLE;

	while (working - failing > STEP) {
		size = (failing + working) / 2;
		*(process_run(attempt) ? &failing : &working) = size;
	}
	return working;
}

int main(void)
{
	size_t accepted = smallest(try_accepting);

	observed("accepts %zu bytes; needs %zu", accepted, smallest(try_delivering));
}
