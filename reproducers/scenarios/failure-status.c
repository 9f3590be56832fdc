/* A program gives up with a failure status. No signal is involved. */
#include "reproducers/support/scenario.h"

static void give_up(void)
{
	exit(3);
}

int main(void)
{
	be_victim();
	give_up();
}
