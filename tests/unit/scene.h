/* Builds streams of events by hand, and reads their explanation. */
#pragma once

#include "reports/explanation.h"
#include "tests/unit/unit.h"

#define VICTIM 100

static struct scene {
	struct explanation *explanation;
	enum origin from;
	uint64_t time;
	uint64_t id;
	GPtrArray *identities;
	GPtrArray *stacks;
	json_t *json;
} scene;

static inline const struct identity *who(pid_t pid, const char *comm)
{
	struct identity draft = IDENTITY_UNKNOWN;

	draft.pid = pid;
	draft.comm = comm;
	draft.cmdline = (const char *const[]){ comm, "--password=hunter2", NULL };
	g_ptr_array_add(scene.identities, (void *)identity_new(&draft));
	return scene.identities->pdata[scene.identities->len - 1];
}

static inline const struct frame *function_in(const char *module, const char *name)
{
	return frame_intern(module_intern(module, NULL), g_str_hash(name), name);
}

/* From names, innermost first, with ";" between them. */
static inline const struct stack *calls(const char *names)
{
	g_auto(GStrv) list = g_strsplit(names, ";", -1);
	struct stack *stack = stack_new(g_strv_length(list), STACK_COMPLETE);

	for (uint32_t i = 0; i < stack->depth; i++)
		stack->frames[i] = function_in("/bin/app", list[i]);
	g_ptr_array_add(scene.stacks, stack);
	return stack;
}

/* The next event, a millisecond after the last. */
static inline struct event next(enum event_type type, pid_t pid)
{
	scene.time += NS_PER_MS;
	return event_blank(type, scene.from, scene.time, pid, pid);
}

static inline void play(struct event event)
{
	event.id = event.type == EVENT_SAMPLE ? 0 : ++scene.id;
	explanation_add(scene.explanation, &event);
}

static inline void appear(pid_t pid, const char *comm)
{
	struct event event = next(EVENT_PROCESS, pid);

	event.process.identity = who(pid, comm);
	play(event);
}

static inline int scene_end(void **state)
{
	if (!scene.explanation)
		return 0;
	explanation_free(scene.explanation);
	g_ptr_array_unref(scene.identities);
	g_ptr_array_unref(scene.stacks);
	json_decref(scene.json);
	scene = (struct scene){ 0 };
	return 0;
}

/* DEPTH_NONE begins an imported log. */
static inline void scene_begin_with(enum origin from, enum depth depth,
				    struct explanation_options options)
{
	scene_end(NULL);
	scene = (struct scene){
		explanation_new(&options),
		from,
		.identities = g_ptr_array_new_with_free_func((GDestroyNotify)identity_unref),
		.stacks = g_ptr_array_new_with_free_func((GDestroyNotify)stack_unref),
	};

	struct event start = next(EVENT_START, 0);

	start.from = depth == DEPTH_NONE ? from : FROM_RECORDER;
	start.start.depth = depth;
	start.start.signal_frame_size = 3376;
	play(start);
	appear(VICTIM, "app");
}

static inline void scene_begin(enum origin from, enum depth depth)
{
	scene_begin_with(from, depth, (struct explanation_options){ 0 });
}

static inline struct event signal_from(const struct identity *sender, enum via via, int signo,
				       enum action action)
{
	struct event event = next(EVENT_SIGNAL, VICTIM);

	event.via = via;
	event.signal.signo = signo;
	event.signal.sender = sender;
	event.signal.action = action;
	event.signal.result = scene.from == FROM_AUDIT ? RESULT_SENT : RESULT_QUEUED;
	return event;
}

static inline struct event delivery_of(int signo, enum action action)
{
	struct event event = next(EVENT_DELIVERY, VICTIM);

	event.delivery.signo = signo;
	event.delivery.action = action;
	return event;
}

/* With NULL, restores the default action. */
static inline void set_handler(int signo, const struct frame *handler, const char *caller)
{
	struct event event = next(EVENT_SIGACTION, VICTIM);

	event.via = VIA_SIGACTION;
	event.stack = calls(caller);
	event.sigaction =
		(struct sigaction_event){ signo, handler ? ACTION_HANDLER : ACTION_DEFAULT,
					  handler ? handler->offset : 0, handler };
	play(event);
}

static inline struct event profiling_timer(const char *caller)
{
	struct event event = next(EVENT_TIMER, VICTIM);

	event.via = VIA_SETITIMER;
	event.stack = caller ? calls(caller) : NULL;
	event.snapshot = !caller;
	event.timer = (struct timer_event){ TIMER_PROF, .armed = true, .interval_ns = NS_PER_MS };
	return event;
}

static inline void exec_as(const char *comm)
{
	struct event event = next(EVENT_EXEC, VICTIM);

	event.exec.identity = who(VICTIM, comm);
	play(event);
}

static inline void end_of(pid_t pid, int code, int signo)
{
	struct event event = next(EVENT_EXIT, pid);

	event.exit = (struct exit_event){ code, signo };
	play(event);
}

static inline void killed(int signo)
{
	end_of(VICTIM, -1, signo);
}

/* The JSON at a path such as "deaths.0.cause", as text; "null" where there is none. */
static inline const char *answer(const char *path)
{
	g_auto(GStrv) keys = g_strsplit(path, ".", -1);

	if (!scene.json) {
		explanation_finish(scene.explanation);
		scene.json = explanation_json(scene.explanation);
	}

	json_t *at = scene.json;

	for (char **key = keys; *key; key++)
		at = json_is_array(at) ? json_array_get(at, g_ascii_strtoull(*key, NULL, 10))
				       : json_object_get(at, *key);

	g_autofree char *text = json_dumps(at ?: json_null(), JSON_ENCODE_ANY);

	return json_string_value(at) ?: string_intern(text);
}

#define assert_answer(path, expected) assert_string_equal(answer(path), expected)
#define assert_mentions(path, words) assert_non_null(strstr(answer(path), words))

#define assert_death(cause, certainty, culprit)                  \
	do {                                                     \
		assert_answer("deaths.0.cause", cause);          \
		assert_answer("deaths.0.certainty", certainty);  \
		assert_answer("deaths.0.culprit.comm", culprit); \
	} while (0)
