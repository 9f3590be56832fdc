/* What becomes of a real-time signal once the queue is full, by each way of sending it? */
#include "reproducers/support/scenario.h"

int main(void)
{
	int ends[2];

	must(pipe(ends));
	block(SIGIO);
	block(SIGNAL_38);
	block(SIGNAL_38 + 1);
	descriptor_arm(ends[0], SIGNAL_38);
	/* The count is the whole user's, so only a limit of 0 is reached at a known point. */
	must(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){ 0, 0 }));

	const char *queued = sigqueue(getpid(), SIGNAL_38, (union sigval){ 0 })
				     ? strerrorname_np(errno)
				     : "sent";
	const char *killed = kill(getpid(), SIGNAL_38 + 1) ? strerrorname_np(errno)
			     : is_pending(SIGNAL_38 + 1)   ? "sent"
							   : "dropped";

	byte_send(ends[1]);
	observed("sigqueue %s; kill %s; descriptor %s", queued, killed,
		 is_pending(SIGIO)       ? "SIGIO"
		 : is_pending(SIGNAL_38) ? "sent"
					 : "dropped");
}
