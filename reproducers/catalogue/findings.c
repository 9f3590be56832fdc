/* The reproducers of interference that does not kill. */
#include "reproducers/catalogue/catalogue.h"

#include <signal.h>

#define FINDING(kind, signal, who, where, sights)                                  \
	.finding = (kind), .signo = (signal), .blame = (who), .function = (where), \
	.promised = (sights)

/* For findings that describe a state, where no one step need be blamed. */
#define NO_OTHER (BLAME_NOBODY | BLAME_VICTIM)

const struct reproducer finding_reproducers[] = {
	{ "signal-38", "replaces the handler that a profiler's timer needs",
	  FINDING("handler-overridden", 38, BLAME_VICTIM, "take_signal", FULL),
	  .mention = "libsampler.so", .severity = "warning" },
	{ "signal-38.idle", "the same while no timer runs",
	  FINDING("handler-overridden", 38, BLAME_VICTIM, "take_signal", FULL),
	  .severity = "note" },
	{ "goroutine-stack", "a library's handler lacks the SA_ONSTACK that Go's had",
	  FINDING("missing-onstack", SIGPROF, BLAME_VICTIM, "sampler_install", FULL) },
	{ "armed-before-exec", "has a descriptor that would kill it after an exec",
	  FINDING("exec-hazard", SIGIO, NO_OTHER, NULL, EVERY_SIGHT), .method = METHOD_CHECK },
	{ "tiny-altstack", "has an alternate stack smaller than a signal frame",
	  FINDING("altstack-hazard", 0, BLAME_VICTIM, "set_small_stack", FULL) },
	{ "masked-sampler", "a sampling timer's signal is blocked",
	  FINDING("signal-blocked", SIGPROF, NO_OTHER, NULL, BPF | PTRACE_FULL) },
	{ "masked-sampler.inherited", "the same with a mask from before an exec",
	  FINDING("signal-blocked", SIGPROF, NO_OTHER, NULL, BPF | PTRACE_FULL),
	  .mention = "inherited" },
	{ "masked-sampler.ignored", "a sampling timer's signal is ignored",
	  FINDING("signal-blocked", SIGPROF, NO_OTHER, NULL, BPF | PTRACE) },
	{ "slow-sampler", "a handler outlasts its timer's interval",
	  FINDING("signals-merged", SIGPROF, NO_OTHER, NULL, BPF) },
	{ "interrupted-poll", "a timer makes poll fail with EINTR",
	  FINDING("interrupted-syscalls", SIGALRM, BLAME_VICTIM, "start_timer", FULL),
	  .mention = "poll" },
	{ "endless-restart", "a descriptor's signal restarts one call without end",
	  FINDING("restart-loop", SIGIO, BLAME_VICTIM, "arm_pipe", FULL) },
	{ "handler-deadlock", "a handler waits for a lock that its own thread holds",
	  FINDING("handler-stuck", SIGPROF, NO_OTHER, NULL, BPF | PTRACE),
	  .mention = "record_sample" },
	{ "refaulting-handler", "a handler returns to the same fault",
	  FINDING("signal-loop", SIGSEGV, NO_OTHER, NULL, BPF | PTRACE) },
	{ "refaulting-handler.nested", "handlers nest without end",
	  FINDING("signal-loop", SIGUSR1, NO_OTHER, NULL, BPF | PTRACE) },
	{ "forgotten-stop", "is stopped and never continued",
	  FINDING("left-stopped", SIGSTOP, BLAME_OTHER, "pause_target", EVERY_SIGHT) },
	{ "deaf-init", "SIGTERM is dropped for a namespace's process 1",
	  FINDING("init-ignored-signal", SIGTERM, BLAME_OTHER, "request_stop", BPF | PTRACE_FULL) },
	{ "wrong-user", "a signal from another user is refused",
	  FINDING("denied-signal", SIGTERM, BLAME_OTHER, "stop_command", FULL | AUDIT) },
	{ "health-check", "a monitor sends signal 0",
	  FINDING("liveness-probe", 0, BLAME_OTHER, "monitor", FULL | AUDIT), .severity = "note",
	  .healthy = true },
	{ "injector", "another process attaches with ptrace",
	  FINDING("foreign-tracer", 0, BLAME_OTHER, "inject", BPF_FULL) },
	{ "injector.write", "another process writes to its memory",
	  FINDING("foreign-tracer", 0, BLAME_OTHER, "inject", FULL) },
	{ "privilege-drop", "changes its user",
	  FINDING("credentials-changed", 0, BLAME_VICTIM, "lock_down", FULL) },
	{ "privilege-drop.undumpable", "makes itself undumpable",
	  FINDING("credentials-changed", 0, BLAME_VICTIM, "lock_down", FULL) },
	{ "half-written-profile", "is killed with its profile open",
	  FINDING("unfinished-file", 0, NO_OTHER, NULL, BPF | PTRACE), .mention = "cpu.prof" },
	{ "terminated-perf", "SIGTERM leaves a perf.data whose header has no data size",
	  FINDING("recording-damaged", 0, BLAME_NOBODY, NULL, EVERY_SIGHT), .method = METHOD_FILE },
	{ "killed-recorder", "SIGKILL leaves a recording without its end mark",
	  FINDING("recording-damaged", 0, BLAME_NOBODY, NULL, EVERY_SIGHT), .method = METHOD_FILE },
	{ "stalled-collector", "collect is stopped while its target runs",
	  FINDING("sampling-gap", 0, BLAME_NOBODY, NULL, EVERY_SIGHT), .method = METHOD_FILE },
	{ NULL },
};
