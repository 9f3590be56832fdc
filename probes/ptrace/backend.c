/* The ptrace back end, as the recorder sees it: it starts the keeper, and unwinds what that sends.
 */
#include "core/stacks/spaces.h"
#include "probes/proc/proc.h"
#include "probes/ptrace/filter.h"
#include "probes/ptrace/keeper.h"
#include "probes/ptrace/permission.h"

struct ptrace_probe {
	struct probe probe;
	struct event_sink sink;
	enum depth depth;
	GBytes *filter; /* or NULL */
	struct channel *channel;
	struct keeper keeper;
	struct spaces *spaces;
	GHashTable *living; /* the pids that have had no EVENT_EXIT */
	pid_t launched;
};

static void ptrace_close(struct probe *base);

static struct probe *ptrace_open(const struct probe_request *request, GError **error)
{
	bool filtered = request->program && request->depth == DEPTH_FULL;
	struct ptrace_probe *probe = g_new(struct ptrace_probe, 1);

	*probe = (struct ptrace_probe){
		.probe = { &ptrace_backend, -1 },
		.sink = request->sink,
		.depth = request->depth,
		.keeper = { .socket = -1 },
		.living = g_hash_table_new(NULL, NULL),
	};
	if ((request->program && !privilege_check(request->program, filtered, error)) ||
	    (filtered && !(probe->filter = filter_build(error))) ||
	    !tracing_try(probe->filter, error) || !(probe->channel = channel_new(error)) ||
	    !keeper_start(&probe->keeper, probe->channel, request->depth, error)) {
		ptrace_close(&probe->probe);
		return NULL;
	}
	probe->probe.fd = probe->keeper.socket;
	probe->spaces = spaces_new(
		&(struct spaces_options){ .live = true, .search_dirs = request->search_dirs });
	return &probe->probe;
}

static void blind_spot_emit(const struct ptrace_probe *probe, const char *text, const char *remedy)
{
	struct event event = event_blank(EVENT_BLIND_SPOT, FROM_PTRACE, clock_now(), 0, 0);

	event.blind_spot = (struct blind_spot_event){ text, remedy };
	event_emit(probe->sink, &event);
}

static bool ptrace_attach(struct probe *base, const struct targets *targets, GError **error)
{
	struct ptrace_probe *probe = (struct ptrace_probe *)base;

	if (!targets->launched && !keeper_attach(&probe->keeper, targets, error))
		return false;
	blind_spot_emit(
		probe,
		"SIGKILL, signal 0, sigqueue and denied sends by unwatched processes: ptrace "
		"does not show who made them",
		"run as root, with --backend bpf or --backend ptrace,audit");
	blind_spot_emit(
		probe,
		"the OOM killer, and signals from the kernel or unwatched processes while they "
		"are blocked or merged",
		REMEDY_BPF);
	if (probe->depth == DEPTH_LIGHT)
		blind_spot_emit(probe,
				"who set handlers, timers and descriptors, who sent SIGKILL, and "
				"signals taken by sigwait or signalfd",
				"--depth full");
	if (targets->launched) {
		probe->launched = targets->pids[0];
		g_hash_table_add(probe->living, GINT_TO_POINTER(probe->launched));
		proc_snapshot(probe->launched, SNAPSHOT_ALL, true, probe->sink);
	}
	return true;
}

static int ptrace_enter_child(struct probe *base)
{
	const struct ptrace_probe *probe = (struct ptrace_probe *)base;

	return keeper_enter(&probe->keeper) ?: probe->filter ? filter_install(probe->filter) : 0;
}

static const struct stack *capture_unwind(struct spaces *spaces, const struct capture *capture)
{
	size_t first = capture->copies[0].size;
	const struct unwind_input input = {
		.registers = capture->registers,
		.compat = capture->compat,
		.copies = { { capture->copies[0].address, capture->bytes, first },
			    { capture->copies[1].address, capture->bytes + first,
			      capture->copies[1].size } },
	};

	return spaces_stack(spaces, capture->pid, &input);
}

static void lifecycle_follow(struct ptrace_probe *probe, const struct event *event)
{
	if (event->type == EVENT_PROCESS) {
		g_hash_table_add(probe->living, GINT_TO_POINTER(event->pid));
	} else if (event->type == EVENT_FORK && !event->fork.thread) {
		g_hash_table_add(probe->living, GINT_TO_POINTER(event->fork.child));
		spaces_fork(probe->spaces, event->pid, event->fork.child);
	} else if (event->type == EVENT_EXEC) {
		spaces_exec(probe->spaces, event->pid);
	} else if (event->type == EVENT_EXIT) {
		g_hash_table_remove(probe->living, GINT_TO_POINTER(event->pid));
		spaces_exit(probe->spaces, event->pid);
	}
}

static void event_receive(void *context, const struct event *sent, const struct capture *capture)
{
	struct ptrace_probe *probe = context;
	struct event event = *sent;

	event.stack = capture ? capture_unwind(probe->spaces, capture) : NULL;
	if (event.type == EVENT_SIGACTION && event.sigaction.action == ACTION_HANDLER)
		event.sigaction.handler_frame =
			spaces_frame(probe->spaces, event.pid, event.sigaction.handler);
	if (event.type == EVENT_DELIVERY && event.delivery.handler)
		event.delivery.handler_frame =
			spaces_frame(probe->spaces, event.pid, event.delivery.handler);

	event_emit(probe->sink, &event);
	stack_unref(event.stack);
	lifecycle_follow(probe, &event);
}

static void maps_receive(void *context, pid_t pid, const char *maps)
{
	struct spaces *spaces = ((struct ptrace_probe *)context)->spaces;
	g_autofree char *text = g_strdup(maps);

	spaces_exec(spaces, pid);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		spaces_map_line(spaces, pid, line);
}

static void receive(struct ptrace_probe *probe)
{
	channel_receive(probe->channel,
			&(struct channel_reader){ probe, event_receive, maps_receive });
}

/* With the filter, the kernel has killed what the keeper traced. Without, that runs on unseen. */
static void survivors_follow(struct ptrace_probe *probe)
{
	g_autoptr(GList) pids = g_hash_table_get_keys(probe->living);
	struct identity draft = IDENTITY_UNKNOWN;

	draft.pid = probe->keeper.pid;
	draft.comm = KEEPER_NAME;

	const struct identity *keeper = identity_new(&draft);

	for (GList *link = pids; link; link = link->next) {
		pid_t pid = GPOINTER_TO_INT(link->data);
		struct event fatal = event_blank(EVENT_SIGNAL, FROM_PTRACE, clock_now(), pid, pid);
		struct event end = event_blank(EVENT_EXIT, FROM_PTRACE, fatal.time, pid, pid);
		struct proc_status status;

		if (probe->filter) {
			fatal.via = VIA_TRACER_EXIT;
			fatal.signal.signo = end.exit.signo = SIGKILL;
			fatal.signal.code = SI_KERNEL;
			fatal.signal.sender = keeper;
			event_receive(probe, &fatal, NULL);
		} else if (pid == probe->launched ||
			   (proc_status_read(pid, &status) && !proc_status_is_dead(&status))) {
			continue;
		}
		event_receive(probe, &end, NULL);
	}
	identity_unref(keeper);
}

static void ptrace_drain(struct probe *base)
{
	struct ptrace_probe *probe = (struct ptrace_probe *)base;
	bool died = base->fd >= 0 && !keeper_is_sending(&probe->keeper);

	receive(probe);
	if (died) {
		base->fd = -1;
		blind_spot_emit(probe,
				"all that followed the death of the tracing process, " KEEPER_NAME,
				"record again");
	}
	if (base->fd < 0)
		survivors_follow(probe);
}

static void ptrace_close(struct probe *base)
{
	struct ptrace_probe *probe = (struct ptrace_probe *)base;

	keeper_dismiss(&probe->keeper);
	if (probe->spaces) {
		receive(probe);
		spaces_free(probe->spaces);
	}
	channel_free(probe->channel);
	g_bytes_unref(probe->filter);
	g_hash_table_unref(probe->living);
	g_free(probe);
}

const struct backend ptrace_backend = {
	.name = "ptrace",
	.cost = { [DEPTH_LIGHT] = "each signal stops its thread for tens of microseconds",
		  [DEPTH_FULL] = "each signal and watched call stops its thread for tens of "
				 "microseconds; when attached, every call does" },
	.open = ptrace_open,
	.attach = ptrace_attach,
	.enter_child = ptrace_enter_child,
	.drain = ptrace_drain,
	.close = ptrace_close,
	.follows_lifecycle = true,
};
