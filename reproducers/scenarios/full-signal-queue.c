/* A descriptor's real-time signal is blocked until the queue is full. The kernel then sends SIGIO.
 */
#include "reproducers/support/scenario.h"

int main(void)
{
	int ends[2];

	be_victim();
	must(pipe(ends));
	must(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){ 32, 32 }));
	handle(SIGNAL_38, count_signal, 0);
	block(SIGNAL_38);
	descriptor_arm(ends[0], SIGNAL_38);
	for (int sent = 0; sent <= 32; sent++)
		byte_send(ends[1]);
}
