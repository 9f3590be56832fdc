/* The order in which a recording begins and ends, and the loop between. */
#include "sigwatch/watch/watch.h"

#include "core/command.h"
#include "probes/proc/proc.h"
#include "sigwatch/watch/backends.h"
#include "sigwatch/watch/launch.h"
#include "sigwatch/watch/merge.h"
#include "sigwatch/watch/recorder.h"
#include "sigwatch/watch/recorder_options.h"
#include "sigwatch/watch/relay.h"
#include "sigwatch/watch/stop.h"
#include "sigwatch/watch/stuck.h"
#include "sigwatch/watch/targets.h"

#include <errno.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_NS (45 * NS_PER_MS)

/* With no signals to watch, waking often would be most of what a sampling recorder costs. */
#define IDLE_TICK_NS (250 * NS_PER_MS)

struct watch {
	const struct watch_options *options;
	const struct watch_hooks *hooks;
	pid_t self;
	struct inheritance inheritance;
	struct target_set set;
	struct probes probes;
	struct merge *merge;
	struct recorder *recorder; /* NULL once the recording has ended */
	struct stuck_watch *stuck;
	struct launch launch;
	struct relay *relay;
	char *program;
	int signals;
	bool command_ended;
	int wait_status;
	const char *end_reason;
	GError *problem;
};

static void event_accept(void *context, const struct event *event)
{
	struct watch *watch = context;
	const struct identity *sender = event->type == EVENT_SIGNAL ? event->signal.sender : NULL;

	if (!watch->recorder)
		return;
	if (event->type == EVENT_SIGNAL && event->pid == watch->self) {
		if (watch->relay)
			relay_note(watch->relay, event);
		if (sender && via_is_send(event->via) &&
		    recorder_is_watching(watch->recorder, sender->pid))
			recorder_add(watch->recorder, event);
	} else if (watch->relay && sender && sender->pid == watch->self) {
		struct event credited = *event;

		relay_credit(watch->relay, &credited);
		recorder_add(watch->recorder, &credited);
	} else {
		if (event->type == EVENT_DELIVERY)
			stuck_watch_note(watch->stuck, event);
		recorder_add(watch->recorder, event);
	}
}

static void probe_event_take(void *context, const struct event *event)
{
	struct watch *watch = context;

	if (watch->merge)
		merge_add(watch->merge, event);
	else
		event_accept(watch, event);
}

static void evidence_drain(struct watch *watch)
{
	probes_drain(&watch->probes);
	if (watch->merge)
		merge_tick(watch->merge);
}

static void start_emit(struct watch *watch)
{
	struct event event = event_blank(EVENT_START, FROM_RECORDER, clock_now(), watch->self, 0);
	const char *backends[PROBES_MAX + 1];
	struct utsname system;

	uname(&system);
	probes_names(&watch->probes, backends);
	event.start = (struct start_event){
		.backends = backends,
		.depth = watch->probes.depth,
		.wall_time = g_get_real_time() * NS_PER_US,
		.host = system.nodename,
		.kernel = system.release,
		.command = (const char *const *)watch->options->command,
		.signal_frame_size = getauxval(AT_MINSIGSTKSZ),
	};
	recorder_add(watch->recorder, &event);
}

/* Polling can't be relied on to see the first exec, but we know what it was. */
static void command_exec_emit(struct watch *watch, const struct identity *before, uint64_t time)
{
	struct event event = event_blank(EVENT_EXEC, FROM_RECORDER, time, before->pid, before->pid);
	g_autofree char *name = g_path_get_basename(watch->program);
	g_autofree char *exe = realpath(watch->program, NULL);
	struct identity draft = *before;

	draft.comm = name;
	draft.exe = exe;
	draft.cmdline = (const char *const *)watch->options->command;
	event.via = VIA_EXEC;
	event.exec.identity = identity_new(&draft);
	event.exec.blocked = watch->inheritance.blocked;
	probe_event_take(watch, &event);
	identity_unref(event.exec.identity);
}

static bool command_release(struct watch *watch, int *status, GError **error)
{
	bool polled = probes_include(&watch->probes, &proc_backend);
	const struct identity *before = polled ? proc_identity(watch->launch.pid) : NULL;
	uint64_t time = clock_now();
	bool released = launch_release(&watch->launch, watch->options->command[0], status, error);

	if (released && polled)
		command_exec_emit(watch, before, time);
	identity_unref(before);
	if (released)
		inheritance_drop(&watch->inheritance);
	return released;
}

static bool signals_open(struct watch *watch, GError **error)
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

static bool recording_prepare(struct watch *watch, int *status, GError **error)
{
	const struct watch_options *options = watch->options;
	struct rlimit descriptors = watch->inheritance.descriptor_limit;

	descriptors.rlim_cur = descriptors.rlim_max;
	setrlimit(RLIMIT_NOFILE, &descriptors);
	if (!target_set_resolve(&watch->set, options, error))
		return false;
	if (options->command && !(watch->program = launch_resolve(options->command[0], error))) {
		*status = (*error)->code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
		return false;
	}

	struct probe_request request = { .program = watch->program,
					 .wide = options->all || options->cgroup,
					 .search_dirs = options->search_dirs,
					 .sink = { probe_event_take, watch } };

	if (!probes_open(&watch->probes, options, request, error) || !signals_open(watch, error))
		return false;
	if (options->command) {
		if (!launch_fork(&watch->launch, options->command, &watch->inheritance,
				 probes_enter_child, &watch->probes, error))
			return false;
		target_set_launched(&watch->set, watch->launch.pid);
		watch->relay = relay_new(watch->launch.pid);
	}
	watch->recorder = recorder_open(options, watch->hooks, error);
	return watch->recorder;
}

static bool recording_begin(struct watch *watch, int *status, GError **error)
{
	const struct watch_hooks *hooks = watch->hooks;
	struct event_sink sink = { recorder_add, watch->recorder };

	start_emit(watch);
	watch->stuck = stuck_watch_new(watch->options->search_dirs, sink);
	if (probes_include(&watch->probes, &audit_backend))
		watch->merge = merge_new((struct event_sink){ event_accept, watch });
	if (!probes_attach(&watch->probes, &watch->set.targets, error) ||
	    (hooks->start && !hooks->start(hooks->context, &watch->set.targets, sink, error)))
		return false;

	g_autofree char *how = probes_describe(&watch->probes);

	/* What is known so far goes to the disk before anyone is told that recording has begun. */
	recorder_tick(watch->recorder, NULL);
	if (hooks->begun)
		hooks->begun(hooks->context, how);
	console_flush();
	if (!watch->options->command || command_release(watch, status, error))
		return true;
	if (hooks->stop)
		hooks->stop(hooks->context);
	return false;
}

static void command_exit_ensure(struct watch *watch, void (*emit)(void *, const struct event *))
{
	if (!watch->command_ended || !recorder_is_watching(watch->recorder, watch->launch.pid))
		return;

	struct event event =
		exit_event_of(FROM_RECORDER, clock_now(), watch->launch.pid, watch->wait_status);
	emit(watch, &event);
}

static void sources_close(struct watch *watch)
{
	probes_close(&watch->probes);
	if (watch->merge)
		merge_close(g_steal_pointer(&watch->merge));
	stuck_watch_free(g_steal_pointer(&watch->stuck));
}

static void recording_end(struct watch *watch)
{
	const struct watch_hooks *hooks = watch->hooks;

	if (hooks->stop)
		hooks->stop(hooks->context);
	evidence_drain(watch);
	if (probes_include(&watch->probes, &proc_backend))
		command_exit_ensure(watch, probe_event_take);
	/* Audit reports a kill when the call returns, which can be after the death. */
	while (watch->merge && merge_is_waiting(watch->merge)) {
		g_usleep(2000);
		evidence_drain(watch);
	}
	sources_close(watch);
	command_exit_ensure(watch, event_accept);
	recorder_close(g_steal_pointer(&watch->recorder), watch->end_reason,
		       watch->problem ? NULL : &watch->problem);
	if (hooks->ended)
		hooks->ended(hooks->context, watch->problem);
	if (watch->launch.pid && !watch->command_ended)
		console_print("%s: the command runs on unwatched; waiting for its exit status\n",
			      g_get_prgname());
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

static void recording_run(struct watch *watch)
{
	uint64_t period = watch->probes.depth ? TICK_NS : IDLE_TICK_NS;
	uint64_t began = clock_now(), tick = began;
	uint64_t deadline =
		watch->options->duration_ns ? began + watch->options->duration_ns : UINT64_MAX;

	while (!watch->end_reason) {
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

int watch_run(const struct watch_options *options, const struct watch_hooks *hooks, GError **error)
{
	struct watch watch = {
		.options = options, .hooks = hooks, .self = getpid(), .signals = -1
	};
	int status = EXIT_RECORDER_FAILED;

	inheritance_take(&watch.inheritance);
	if (recording_prepare(&watch, &status, error) && recording_begin(&watch, &status, error)) {
		recording_run(&watch);
		recording_end(&watch);
		while (watch.launch.pid && !watch.command_ended) {
			wake_up_wait(&watch, clock_now() + TICK_NS);
			job_control_follow(&watch);
		}
		if (!watch.launch.pid && watch.problem)
			watch.wait_status = W_EXITCODE(EXIT_RECORDER_FAILED, 0);
	} else {
		launch_cancel(&watch.launch);
		recorder_discard(g_steal_pointer(&watch.recorder));
		sources_close(&watch);
		watch.wait_status = W_EXITCODE(status, 0);
	}
	relay_free(watch.relay);
	descriptor_close(&watch.signals);
	target_set_clear(&watch.set);
	g_array_unref(watch.inheritance.descriptors);
	g_clear_error(&watch.problem);
	g_free(watch.program);
	return watch.wait_status;
}

void watch_exit(int wait_status)
{
	console_flush();
	if (WIFSIGNALED(wait_status)) {
		int signo = WTERMSIG(wait_status);
		sigset_t set;

		/* A zero core limit would not stop a core_pattern pipe. */
		prctl(PR_SET_DUMPABLE, 0);
		signal(signo, SIG_DFL);
		sigemptyset(&set);
		sigaddset(&set, signo);
		pthread_sigmask(SIG_UNBLOCK, &set, NULL);
		kill(getpid(), signo);
		_exit(128 + signo);
	}
	_exit(WEXITSTATUS(wait_status));
}
