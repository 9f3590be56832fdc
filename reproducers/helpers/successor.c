/* The innocent program that reproducers execute: `successor ACTION FD`. It sets no handler. */
#include "reproducers/support/scenario.h"

int main(int argc, char **argv)
{
	int fd = argc == 3 ? (int)strtol(argv[2], NULL, 10) : -1;

	if (fd >= 0)
		byte_send(fd);
	if (variant("unblock"))
		unblock(SIGUSR1);
	if (variant("work"))
		spin(200);
	if (variant("spin"))
		spin_forever();
	if (variant("wait"))
		wait_forever();
}
