/* An alternate stack is too small for the handler's locals, or even for the signal frame. */
#include "reproducers/support/scenario.h"

/* The old MINSIGSTKSZ, which sigaltstack still accepts. */
#define TINY 2048
#define MODEST (4 * PAGE)

static void hungry_handler(int signo)
{
	volatile char locals[MODEST];

	for (size_t at = sizeof(locals); at--;)
		locals[at] = 0;
}

static void set_small_stack(void)
{
	if (altstack_set(variant("frame") ? TINY : MODEST))
		skipped("needs a kernel that accepts so small a stack: %m");
}

int main(void)
{
	be_victim();
	if (variant("frame"))
		signal_frame_require_over(TINY);
	set_small_stack();
	handle(SIGUSR1, variant("frame") ? count_signal : hungry_handler, SA_ONSTACK);
	raise(SIGUSR1);
}
