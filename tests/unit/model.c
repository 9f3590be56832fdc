/* Properties of the model over seeded streams of arbitrary events. */
#include "core/model/model.h"

#include "tests/unit/stream.h"
#include "tests/unit/unit.h"

#include <inttypes.h>

#define SEEDS 150
#define EVENTS 600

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
			const struct source *source =
				&g_array_index(process->sources, struct source, i);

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
