/* A write finds that the other end of a socket or a pipe is gone. */
#include "reproducers/support/scenario.h"

static int ends[2];

static void client(void)
{
	ready();
	byte_receive(ends[0]);
}

static void send_reply(void)
{
	byte_send(ends[1]);
}

int main(void)
{
	be_victim();
	must(variant("pipe") ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends));

	pid_t reader = process_start(client);

	close(ends[0]);
	byte_send(ends[1]);
	process_wait(reader);
	send_reply();
}
