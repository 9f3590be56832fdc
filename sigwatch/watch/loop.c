/* Waits for evidence, signals and the clock, until something ends the recording. */
#include "sigwatch/watch/internal.h"
#include "sigwatch/watch/stop.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_NS (45 * NS_PER_MS)

/* With no signals to watch, waking often would be most of what a sampling recorder costs. */
#define IDLE_TICK_NS (250 * NS_PER_MS)

bool signals_open(struct watch *watch, GError **error)
{
	sigset_t wanted, stops;

	sigfillset(&wanted);
	relay_stop_signals(&stops);
	for (int signo = 1; signo <= SIGNAL_MAX; signo++)
		if (sigismember(&stops, signo) == 1)
			sigdelset(&wanted, signo);
	watch->signals = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
	return watch->signals >= 0 || fail_errno(error, "can't receive signals");
}

static void command_signal_handle(struct watch *watch, const struct signalfd_siginfo *info)
{
	if (info->ssi_signo == SIGCHLD) {
		if (waitpid(watch->launch.pid, &watch->wait_status, WNOHANG) > 0) {
			watch->command_ended = true;
			watch->end_reason = "the command ended";
		}
		return;
	}
	/* Our own writes raise SIGPIPE and SIGXFSZ. */
	if (watch->command_ended || (pid_t)info->ssi_pid == watch->self)
		return;
	evidence_drain(watch);

	const struct event *passed = relay_pass(watch->relay, info);

	if (passed && watch->recorder && !watch->probes.depth)
		recorder_add(watch->recorder, passed);
}

static void signals_handle(struct watch *watch)
{
	/* One batch at a time: a steady stream must starve neither other signals nor the file. */
	struct signalfd_siginfo batch[SIGNAL_MAX];
	ssize_t size = read(watch->signals, batch, sizeof(batch));

	for (ssize_t i = 0; i < size / (ssize_t)sizeof(*batch); i++) {
		const struct signalfd_siginfo *info = &batch[i];
		int signo = info->ssi_signo;

		if (stop_is_request(info))
			watch->end_reason = "it was asked to stop";
		else if (watch->relay)
			command_signal_handle(watch, info);
		else if (signo == SIGINT || signo == SIGTERM || signo == SIGQUIT ||
			 (signo == SIGHUP && !watch->inheritance.actions[SIGHUP].handler))
			watch->end_reason = signal_name(signo);
	}
}

static bool targets_have_ended(struct watch *watch)
{
	const struct targets *targets = &watch->set.targets;

	for (size_t i = 0; i < targets->count; i++)
		if (recorder_is_watching(watch->recorder, targets->pids[i]))
			return false;
	return targets->count && !targets->launched;
}

static void wake_up_wait(struct watch *watch, uint64_t until)
{
	struct pollfd sources[1 + PROBES_MAX] = { { watch->signals, POLLIN, 0 } };
	uint64_t now = clock_now();
	struct timespec timeout = { 0, until > now ? until - now : 0 };

	for (size_t i = 0; i < watch->probes.count; i++)
		sources[1 + i] = (struct pollfd){ watch->probes.open[i]->fd, POLLIN, 0 };
	ppoll(sources, 1 + watch->probes.count, &timeout, NULL);
	if (sources[0].revents)
		signals_handle(watch);
	else if (watch->relay)
		relay_note_quiet(watch->relay, now);
}

static void job_control_follow(struct watch *watch)
{
	if (!relay_should_stop(watch->relay))
		return;
	if (watch->recorder) {
		evidence_drain(watch);
		recorder_tick(watch->recorder, NULL);
	}
	relay_stop(watch->relay);
}

void recording_run(struct watch *watch)
{
	uint64_t period = watch->probes.depth ? TICK_NS : IDLE_TICK_NS;
	uint64_t began = clock_now(), tick = began;
	uint64_t deadline =
		watch->options->duration_ns ? began + watch->options->duration_ns : UINT64_MAX;

	while (!watch->end_reason) {
		if (watch->merge && merge_is_holding(watch->merge))
			wake_up_wait(watch, clock_now() + MERGE_TICK_NS);
		else
			wake_up_wait(watch, MIN(tick, deadline));
		evidence_drain(watch);

		uint64_t now = clock_now();

		if (watch->relay)
			job_control_follow(watch);
		if (now >= deadline)
			watch->end_reason = "its duration passed";
		else if (targets_have_ended(watch))
			watch->end_reason = "the targets ended";
		if (now < tick)
			continue;
		tick = now + period;
		if (!recorder_tick(watch->recorder, &watch->problem))
			watch->end_reason = "the file could not be written";
		stuck_watch_tick(watch->stuck, now);
	}
}

void command_await(struct watch *watch)
{
	while (watch->launch.pid && !watch->command_ended) {
		wake_up_wait(watch, clock_now() + TICK_NS);
		job_control_follow(watch);
	}
}
