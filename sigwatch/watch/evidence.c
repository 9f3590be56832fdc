/* Routes the probes' events to the recorder, and adds those that only the watch knows of. */
#include "probes/proc/proc.h"
#include "sigwatch/watch/internal.h"

#include <sys/auxv.h>
#include <sys/utsname.h>

void event_accept(void *context, const struct event *event)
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

void probe_event_take(void *context, const struct event *event)
{
	struct watch *watch = context;

	if (watch->merge)
		merge_add(watch->merge, event);
	else
		event_accept(watch, event);
}

void evidence_drain(struct watch *watch)
{
	probes_drain(&watch->probes);
	if (watch->merge)
		merge_tick(watch->merge);
}

void start_emit(struct watch *watch)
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
void command_exec_emit(struct watch *watch, const struct identity *before, uint64_t time)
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

void command_exit_ensure(struct watch *watch, void (*emit)(void *, const struct event *))
{
	if (!watch->command_ended || !recorder_is_watching(watch->recorder, watch->launch.pid))
		return;

	struct event event =
		exit_event_of(FROM_RECORDER, clock_now(), watch->launch.pid, watch->wait_status);
	emit(watch, &event);
}
