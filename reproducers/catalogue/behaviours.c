/* The reproducers that report what a kernel does. No answer is the right one. */
#include "reproducers/catalogue/catalogue.h"

#define OBSERVE .method = METHOD_OBSERVE

const struct reproducer behaviour_reproducers[] = {
	{ "perf-signal-across-exec", "does a perf descriptor's signal survive exec?", OBSERVE },
	{ "perf-signal-across-exec.close-on-exec", "and with close-on-exec?", OBSERVE },
	{ "perf-signal-across-exec.held-by-child", "and closed on exec, but held by a child?",
	  OBSERVE },
	{ "perf-signal-across-exec.remove-on-exec", "and with remove_on_exec?", OBSERVE },
	{ "perf-signal-across-exec.during-exec",
	  "and closed on exec, but overflowing inside it? Racy: runs only when named", OBSERVE,
	  .racy = true },
	{ "perf-signal-after-close", "does a perf descriptor signal after close?", OBSERVE },
	{ "perf-signal-after-close.mapped", "and while its ring is still mapped?", OBSERVE },
	{ "overflow-signal-count", "how many signals come for 20 overflows?", OBSERVE },
	{ "overflow-signal-count.batched", "and with a wake-up for every fifth?", OBSERVE },
	{ "owner-routing", "which thread does F_SETOWN_EX with a thread's id signal?", OBSERVE },
	{ "owner-routing.setown", "and plain F_SETOWN with that id?", OBSERVE },
	{ "sigtrap-while-blocked", "what does perf's sigtrap do while SIGTRAP is blocked?",
	  OBSERVE },
	{ "cpu-timer-thread", "which thread gets a process-wide POSIX CPU timer's signal?",
	  OBSERVE },
	{ "cpu-timer-thread.itimer", "and ITIMER_PROF's?", OBSERVE },
	{ "timer-under-thread-churn", "does a POSIX timer keep firing as threads come and go?",
	  OBSERVE },
	{ "ignored-timer-signal", "what becomes of a timer's signal while it is ignored?",
	  OBSERVE },
	{ "realtime-queue-overflow", "what becomes of a real-time signal when the queue is full?",
	  OBSERVE },
	{ "smallest-altstack", "what is the smallest usable alternate stack?", OBSERVE },
	{ "exec-keeps", "which signal state does exec keep?", OBSERVE },
	{ "restart-or-eintr", "which calls fail with EINTR despite SA_RESTART?", OBSERVE },
	{ "restart-or-eintr.stop", "and after a stop and a continue?", OBSERVE },
	{ NULL },
};
