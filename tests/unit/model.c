/* Properties of the model over seeded streams of arbitrary events. */
#include "core/model/model.h"

#include "tests/unit/unit.h"

#include <inttypes.h>

#define SEEDS 150
#define EVENTS 600
#define PIDS 4

struct stream {
	GRand *random;
	uint64_t id;
	const struct identity *identities[PIDS];
	struct stack *stacks[2];
};

static int pick(struct stream *stream, int count)
{
	return g_rand_int_range(stream->random, 0, count);
}

#define ONE_OF(stream, ...) \
	((int[]){ __VA_ARGS__ })[pick(stream, sizeof((int[]){ __VA_ARGS__ }) / sizeof(int))]

static void fill_traffic(struct stream *stream, struct event *event, int signo)
{
	enum action action = ONE_OF(stream, ACTION_DEFAULT, ACTION_HANDLER, ACTION_IGNORE);

	if (event->type == EVENT_DELIVERY) {
		event->delivery = (struct delivery_event){ signo, 0, action, pick(stream, 3),
							   .flags = pick(stream, 6) ? 0 : SA_RESETHAND };
		return;
	}
	event->via = ONE_OF(stream, VIA_KILL, VIA_KILL, VIA_ITIMER, VIA_FAULT, VIA_SIGNAL_FRAME);
	event->signal.signo = signo;
	event->signal.action = action;
	event->signal.scope = ONE_OF(stream, SCOPE_PROCESS, SCOPE_THREAD);
	event->signal.result = ONE_OF(stream, RESULT_QUEUED, RESULT_QUEUED, RESULT_SENT,
				      RESULT_IGNORED, RESULT_MERGED, RESULT_OVERFLOW);
	event->signal.sender = stream->identities[pick(stream, PIDS)];
	event->signal.object = pick(stream, 2) ? "pipe:[1]" : NULL;
}

static void fill_source(struct stream *stream, struct event *event, int signo)
{
	if (event->type == EVENT_TIMER) {
		event->timer = (struct timer_event){ ONE_OF(stream, TIMER_PROF, TIMER_POSIX),
						     pick(stream, 2), signo, .armed = pick(stream, 3) };
		if (event->timer.kind == TIMER_POSIX && !event->snapshot)
			event->via = ONE_OF(stream, VIA_TIMER_CREATE, VIA_TIMER_SETTIME,
					    VIA_TIMER_SETTIME, VIA_TIMER_DELETE);
		event->timer.armed &= event->via != VIA_TIMER_CREATE;
		return;
	}

	uint32_t changed = 1 << pick(stream, 3), known = changed | pick(stream, 8);

	event->descriptor = (struct descriptor_event){
		.fd = pick(stream, 2),
		.changed = changed,
		.known = known,
		.async = known & DESCRIPTOR_ASYNC && pick(stream, 4),
		.owner = known & DESCRIPTOR_OWNER ? pick(stream, PIDS + 1) : 0,
		.signo = known & DESCRIPTOR_SIGNO ? signo : 0,
	};
}

static struct event stream_next(struct stream *stream)
{
	enum event_type type = ONE_OF(
		stream, EVENT_PROCESS, EVENT_FORK, EVENT_EXEC, EVENT_EXIT, EVENT_THREAD, EVENT_SIGNAL,
		EVENT_SIGNAL, EVENT_SIGNAL, EVENT_DELIVERY, EVENT_DELIVERY, EVENT_SIGACTION,
		EVENT_SIGACTION, EVENT_ALTSTACK, EVENT_TIMER, EVENT_TIMER, EVENT_DESCRIPTOR,
		EVENT_DESCRIPTOR, EVENT_LIMIT, EVENT_CREDENTIALS, EVENT_SECCOMP, EVENT_REGION);
	pid_t pid = 1 + pick(stream, PIDS);
	int signo = ONE_OF(stream, SIGSEGV, SIGPROF, 38);

	if ((type == EVENT_EXIT || type == EVENT_FORK) && pick(stream, 4))
		type = EVENT_SIGNAL;

	struct event event = event_blank(type, FROM_BPF, ++stream->id, pid, pid + 10 * pick(stream, 2));

	event.id = stream->id;
	event.snapshot = !pick(stream, 4);
	event.stack = stream->stacks[pick(stream, 2)];
	if (type == EVENT_PROCESS)
		event.process = (struct process_event){ stream->identities[0], pick(stream, 2) };
	else if (type == EVENT_FORK)
		event.fork = (struct fork_event){ 1 + pick(stream, PIDS),
						  .handlers_cleared = !pick(stream, 4) };
	else if (type == EVENT_EXEC)
		event.exec = (struct exec_event){ stream->identities[pick(stream, PIDS)],
						  .ignored = pick(stream, 2) * SIGNAL_BIT(signo) };
	else if (type == EVENT_THREAD)
		event.thread.state = ONE_OF(stream, THREAD_ASLEEP, THREAD_ENDED);
	else if (type == EVENT_SIGNAL || type == EVENT_DELIVERY)
		fill_traffic(stream, &event, signo);
	else if (type == EVENT_SIGACTION)
		event.sigaction = (struct sigaction_event){
			signo, ONE_OF(stream, ACTION_DEFAULT, ACTION_HANDLER, ACTION_IGNORE), pick(stream, 3)
		};
	else if (type == EVENT_ALTSTACK)
		event.altstack.size = pick(stream, 3);
	else if (type == EVENT_TIMER || type == EVENT_DESCRIPTOR)
		fill_source(stream, &event, signo);
	else if (type == EVENT_LIMIT)
		event.limit = (struct limit_event){ pick(stream, 2), pick(stream, 2), 1 };
	else if (type == EVENT_CREDENTIALS)
		event.credentials.uid = pick(stream, 2);
	return event;
}

static struct stream stream_new(int seed)
{
	struct stream stream = { g_rand_new_with_seed(seed) };
	const char *const names[PIDS] = { "a", "b", "c", "d" };

	for (int i = 0; i < PIDS; i++)
		stream.identities[i] = identity_new(&(struct identity){ 1 + i, .comm = names[i] });
	stream.stacks[1] = stack_new(1, STACK_COMPLETE);
	stream.stacks[1]->frames[0] = frame_intern(module_intern("/c", NULL), 0, FUNCTION_SIGNAL_FRAME);
	return stream;
}

static void stream_free(struct stream *stream)
{
	for (int i = 0; i < PIDS; i++)
		identity_unref(stream->identities[i]);
	stack_unref(stream->stacks[1]);
	g_rand_free(stream->random);
}

static void event_dump(GString *text, const char *name, const struct event *event)
{
	if (event)
		g_string_append_printf(text, " %s=%" PRIu64 "/%d/%d", name, event->id, event->via,
				       event->snapshot);
}

static void step_dump(GString *text, const char *name, const struct step *step)
{
	event_dump(text, name, step->event);
	if (step->event)
		g_string_append_printf(text, "@%s", step->actor->comm ?: "?");
}

static void arrival_dump(GString *text, const char *name, const struct arrival *arrival)
{
	event_dump(text, name, held(&arrival->signal));
	event_dump(text, name, held(&arrival->delivery));
}

static void signals_dump(GString *text, const struct process *process)
{
	for (int signo = 1; signo <= SIGNAL_MAX; signo++) {
		const struct traffic *traffic = process->traffic[signo];

		step_dump(text, "action", &process->dispositions[signo].action);
		step_dump(text, "handler", &process->dispositions[signo].handler);
		if (!traffic)
			continue;
		arrival_dump(text, "foreign", &traffic->foreign);
		arrival_dump(text, "handled", &traffic->handled);
		arrival_dump(text, "defaulted", &traffic->defaulted);
		event_dump(text, "ignored", held(&traffic->ignored));
		for (unsigned i = 0; i < traffic->pending_count; i++)
			event_dump(text, "pending", &traffic->pending[i]);
	}
}

static void threads_dump(GString *text, const struct process *process)
{
	g_autoptr(GList) threads = process_threads(process);

	for (GList *at = threads; at; at = at->next) {
		const struct thread *thread = at->data;
		const struct fault *faults[] = { thread->fault, thread->nested };

		step_dump(text, "altstack", &thread->altstack);
		step_dump(text, "state", &thread->state);
		for (int i = 0; i < 2; i++) {
			if (faults[i]) {
				event_dump(text, "region", faults[i]->region);
				arrival_dump(text, i ? "nested" : "fault", &faults[i]->arrival);
			}
		}
	}
}

/* Reads the state itself, so that it does not share a mistake with model_restate. */
static char *model_dump(const struct model *model)
{
	g_autoptr(GList) processes = model_processes(model);
	GString *text = g_string_new(NULL);

	for (GList *at = processes; at; at = at->next) {
		const struct process *process = at->data;

		g_string_append_printf(text, "\n%d %s %d %d %" PRIx64 " %" PRIx64, process->pid,
				       process->identity->comm ?: "?", process->identity->uid,
				       process->launched, process->caught, process->ignored);
		step_dump(text, "fork", &process->fork);
		step_dump(text, "exec", &process->exec);
		step_dump(text, "credentials", &process->credentials);
		step_dump(text, "seccomp", &process->seccomp);
		step_dump(text, "earlier", &process->earlier_seccomp);
		for (int resource = 0; resource < RLIM_NLIMITS; resource++)
			step_dump(text, "limit", &process->limits[resource]);
		for (unsigned i = 0; i < process->sources->len; i++) {
			const struct source *source = &g_array_index(process->sources, struct source, i);

			step_dump(text, "armed", &source->armed);
			step_dump(text, "latest", &source->latest);
			g_string_append_printf(text, ":%d:%d", source_signo(source),
					       source_is_live(source, process, 0));
		}
		event_dump(text, "overflow", held(&process->overflow));
		signals_dump(text, process);
		threads_dump(text, process);
	}
	return g_string_free(text, false);
}

static void assert_same_state(const struct model *a, const struct model *b)
{
	g_autofree char *left = model_dump(a), *right = model_dump(b);

	size_t same = 0;

	while (left[same] && left[same] == right[same])
		same++;
	/* From just before the first difference, so that a failure shows it. */
	same -= MIN(same, 80);
	if (strcmp(left, right) != 0)
		fail_msg("\n%.200s\n--\n%.200s", left + same, right + same);
}

static void model_take(void *model, const struct event *event)
{
	model_apply(model, event);
}

/* One model sees everything. The other misses spans, and is then given a checkpoint. */
static void restating_equals_replaying(void **state)
{
	for (int seed = 0; seed < SEEDS; seed++) {
		struct stream stream = stream_new(seed);
		struct model *whole = model_new(), *resumed = model_new();
		bool missing = false;

		for (int i = 0; i < EVENTS; i++) {
			struct event event = stream_next(&stream);

			model_apply(whole, &event);
			if (!missing || event.type == EVENT_EXIT)
				model_apply(resumed, &event);
			if (pick(&stream, 20))
				continue;
			if (!missing)
				assert_same_state(whole, resumed);
			model_restate(whole, (struct event_sink){ model_take, resumed });
			assert_same_state(whole, resumed);
			missing = pick(&stream, 2);
		}
		model_free(whole);
		model_free(resumed);
		stream_free(&stream);
	}
}

static void event_count(void *count, const struct event *event)
{
	++*(size_t *)count;
}

static void state_does_not_grow_with_events(void **state)
{
	struct model *model = model_new();
	struct event event = event_blank(EVENT_PROCESS, FROM_BPF, 0, 1, 1);
	size_t count = 0;

	model_apply(model, &event);
	for (int i = 1; i <= 20000; i++) {
		event = event_blank(EVENT_SIGNAL, FROM_BPF, i, 1, 1);
		event.signal.signo = 38;
		model_apply(model, &event);
		event = event_blank(EVENT_DESCRIPTOR, FROM_BPF, i, 1, 1);
		event.descriptor = (struct descriptor_event){ i, .known = 1, .async = true };
		model_apply(model, &event);
	}
	model_restate(model, (struct event_sink){ event_count, &count });
	assert_int_equal(count, 1 + PENDING_MAX + SOURCES_MAX);
	model_free(model);
}

static void ancestry_is_bounded(void **state)
{
	struct model *model = model_new();
	struct event event = event_blank(EVENT_PROCESS, FROM_BPF, 0, 1, 1);
	int depth = 0;

	model_apply(model, &event);
	for (pid_t pid = 1; pid < 100; pid++) {
		event = event_blank(EVENT_FORK, FROM_BPF, 0, pid, pid);
		event.fork.child = pid + 1;
		model_apply(model, &event);
		event = event_blank(EVENT_EXIT, FROM_BPF, 0, pid, pid);
		model_apply(model, &event);
	}
	for (const struct identity *at = model_identity(model, 100)->parent; at; at = at->parent)
		assert_int_equal(at->pid, 99 - depth++);
	assert_int_equal(depth, ANCESTORS_MAX);
	assert_int_equal(model_living(model), 1);
	model_free(model);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(restating_equals_replaying),
		cmocka_unit_test(state_does_not_grow_with_events),
		cmocka_unit_test(ancestry_is_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
