/* A process changes its user or makes itself undumpable, and so shuts profilers out. */
#include "reproducers/support/scenario.h"

static void lock_down(void)
{
	must(variant("undumpable") ? prctl(PR_SET_DUMPABLE, 0) : setuid(NOBODY));
}

int main(void)
{
	if (!variant("undumpable"))
		root_require();
	be_victim();
	lock_down();
}
