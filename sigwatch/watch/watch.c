/* The order in which a recording begins and ends. */
#include "sigwatch/watch/watch.h"

#include "core/command.h"
#include "probes/proc/proc.h"
#include "sigwatch/watch/internal.h"
#include "sigwatch/watch/recorder_options.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define DESCRIPTORS_MIN 56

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

/* A read of /proc that fails for want of a descriptor would pass for a process that is gone. */
static bool descriptors_reserve(const struct inheritance *inheritance, GError **error)
{
	struct rlimit limit = inheritance->descriptor_limit;
	rlim_t needed = inheritance->descriptors->len + DESCRIPTORS_MIN;

	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_max >= needed ||
	       fail(error, EMFILE,
		    "recording needs %lu descriptors, and the limit is %lu; raise ulimit -Hn",
		    needed, limit.rlim_max);
}

static bool recording_prepare(struct watch *watch, int *status, GError **error)
{
	const struct watch_options *options = watch->options;

	if (!descriptors_reserve(&watch->inheritance, error) ||
	    !target_set_resolve(&watch->set, options, error))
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
		g_usleep(MERGE_TICK_NS / NS_PER_US);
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
		command_await(&watch);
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
