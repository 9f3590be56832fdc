/* An alternate stack is smaller than this CPU's signal frame, and no signal has needed it yet. */
#include "reproducers/support/scenario.h"

/* The old MINSIGSTKSZ, which sigaltstack still accepts. */
#define TINY 2048

static void set_small_stack(void)
{
	if (altstack_set(TINY))
		skipped("needs a kernel that accepts so small a stack: %m");
}

int main(void)
{
	be_victim();
	signal_frame_require_over(TINY);
	set_small_stack();
	handle(SIGSEGV, count_signal, SA_ONSTACK);
}
