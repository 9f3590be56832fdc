/* A program ends itself with a signal: by a failed assertion, or by raising one. */
#undef NDEBUG
#include "reproducers/support/scenario.h"

#include <assert.h>

static void check_invariant(void)
{
	if (variant("raise"))
		raise(SIGUSR2);
	assert(!"the invariant holds");
}

int main(void)
{
	be_victim();
	check_invariant();
}
