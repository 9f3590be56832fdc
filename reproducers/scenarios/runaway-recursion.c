/* A recursion without end reaches the guard of the main stack, or of a thread's. */
#include "reproducers/support/scenario.h"

#include <pthread.h>

#define STACK_SIZE (256 << 10)

static volatile bool deeper = true;

static int descend(int depth)
{
	volatile int locals[64] = { depth };

	return deeper ? descend(depth + 1) + locals[0] : 0;
}

static void explore(void)
{
	descend(0);
}

int main(void)
{
	pthread_attr_t small;

	be_victim();
	if (variant("thread")) {
		pthread_attr_init(&small);
		pthread_attr_setstacksize(&small, STACK_SIZE);
		pthread_setattr_default_np(&small);
		thread_run(explore);
	} else {
		must(setrlimit(RLIMIT_STACK, &(struct rlimit){ STACK_SIZE, STACK_SIZE }));
		explore();
	}
}
