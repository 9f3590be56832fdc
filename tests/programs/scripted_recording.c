/*
 * Writes the recording that a script on standard input describes. Each line has a verb, a time
 * in microseconds and more fields, separated by tabs and with C escapes; `verbs` lists them.
 */
#include "core/recording/writer.h"

#define ORIGIN (1000 * NS_PER_S)
#define PERIOD NS_PER_MS
#define CROWD_DEPTH_MAX 40

static struct writer *writer;
static GHashTable *identities;

static void emit(struct event *event)
{
	static uint64_t last_id, count;
	g_autoptr(GError) error = NULL;

	if (event->type != EVENT_SAMPLE)
		event->id = ++last_id;
	writer_add(writer, event);
	if ((++count % 4096 == 0 || event->type == EVENT_START) && !writer_tick(writer, &error))
		g_error("%s", error->message);
}

static long number(const char *text)
{
	return g_ascii_strtoll(text, NULL, 10);
}

static const struct module *module_of(const char *path)
{
	g_autofree char *build_id = g_compute_checksum_for_string(G_CHECKSUM_SHA1, path, -1);

	return module_intern(path, build_id);
}

static struct event event_of(enum event_type type, uint64_t time, const char *pid)
{
	return event_blank(type, FROM_BPF, time, number(pid), number(pid));
}

static const struct identity *identity_learn(char **field)
{
	struct identity draft = IDENTITY_UNKNOWN;

	draft.pid = number(field[0]);
	draft.uid = 1000;
	draft.comm = field[1];
	draft.exe = field[2];
	draft.cmdline = (const char *const *)field + 2;

	const struct identity *identity = identity_new(&draft);

	g_hash_table_insert(identities, GINT_TO_POINTER(draft.pid), (void *)identity);
	return identity;
}

static void start(uint64_t time, char **field)
{
	struct event event = event_blank(EVENT_START, FROM_RECORDER, time, 1, 1);

	event.start = (struct start_event){ (const char *[]){ "bpf", NULL },
					    DEPTH_FULL,
					    1700000000 * NS_PER_S,
					    "example",
					    "6.1.0",
					    (const char *const *)field };
	emit(&event);
}

static void sampling(uint64_t time, char **field)
{
	struct event event = event_of(EVENT_SAMPLING, time, "0");

	event.sampling =
		(struct sampling_event){ field[0], field[1], NS_PER_S / PERIOD, 32768, true };
	emit(&event);
}

static void process(uint64_t time, char **field)
{
	struct event event = event_of(EVENT_PROCESS, time, field[0]);

	event.process.identity = identity_learn(field);
	emit(&event);
}

static void outsider(uint64_t time, char **field)
{
	identity_learn(field);
}

static void exec(uint64_t time, char **field)
{
	struct event event = event_of(EVENT_EXEC, time, field[0]);

	event.exec.identity = identity_learn(field);
	emit(&event);
}

static void handler(uint64_t time, char **field)
{
	struct event event = event_of(EVENT_SIGACTION, time, field[0]);

	event.via = VIA_SIGACTION;
	event.sigaction =
		(struct sigaction_event){ number(field[1]), ACTION_HANDLER, 0x1000,
					  frame_intern(module_of(field[2]), 0x1000, field[3]) };
	emit(&event);
}

static void signals(uint64_t time, char **field)
{
	struct event event = event_of(EVENT_SIGNAL, time, field[2]);

	event.signal.signo = number(field[3]);
	event.signal.sender_tid = number(field[4]);
	event.signal.sender =
		g_hash_table_lookup(identities, GINT_TO_POINTER(event.signal.sender_tid));
	event.via = event.signal.sender ? VIA_KILL : VIA_ITIMER;
	for (long left = number(field[0]); left--; event.time += number(field[1]) * NS_PER_US)
		emit(&event);
}

static void death(uint64_t time, char **field)
{
	struct event event = event_of(EVENT_EXIT, time, field[0]);

	event.exit.signo = number(field[1]);
	event.exit.code = event.exit.signo ? -1 : 0;
	emit(&event);
}

static void loss(uint64_t time, char **field)
{
	struct event event = event_of(EVENT_LOSS, time, "0");

	event.loss =
		(struct loss_event){ LOST_SAMPLES, number(field[0]), time, "the ring was full" };
	emit(&event);
}

static struct event sample_of(uint64_t time, char **field)
{
	struct event event = event_of(EVENT_SAMPLE, time, field[1]);
	const struct identity *identity =
		g_hash_table_lookup(identities, GINT_TO_POINTER(event.pid));

	event.tid = number(field[2]);
	event.sample = (struct sample_event){ identity->comm, field[3], PERIOD };
	return event;
}

static void samples(uint64_t time, char **field)
{
	struct event event = sample_of(time, field);
	struct stack *stack = stack_new(g_strv_length(field + 5) / 2, number(field[4]));

	/* A number in place of a function is an address without a name. */
	for (uint32_t at = 0; at < stack->depth; at++) {
		const char *function = field[6 + 2 * at];
		long address = number(function);

		stack->frames[stack->depth - 1 - at] =
			frame_intern(module_of(field[5 + 2 * at]), address ?: 0x1000 + at,
				     address ? NULL : function);
	}
	event.stack = stack;
	for (long left = number(field[0]); left--; event.time += PERIOD)
		emit(&event);
	stack_unref(stack);
}

static const struct frame *crowd_frame(unsigned index)
{
	g_autofree char *path = g_strdup_printf("/usr/lib/libpart%u.so", index / 3 % 9);
	g_autofree char *name = g_strdup_printf("app::part%u::Stage<Batch>::step_%u(Batch const&)",
						index / 3 % 9, index);

	return frame_intern(module_of(path), 0x1000 + 16 * index, name);
}

/* A walk down a call graph in which each function has a favourite callee and three rarer ones. */
static void crowd(uint64_t time, char **field)
{
	struct event event = sample_of(time, field);
	unsigned functions = number(field[4]);
	g_autoptr(GPtrArray) frames = g_ptr_array_new();
	g_autoptr(GRand) random = g_rand_new_with_seed(event.tid + time);

	for (unsigned at = 0; at < functions; at++)
		g_ptr_array_add(frames, (void *)crowd_frame(at));
	for (long left = number(field[0]); left--; event.time += PERIOD) {
		struct stack *stack =
			stack_new(g_rand_int_range(random, 6, CROWD_DEPTH_MAX), STACK_COMPLETE);

		for (uint32_t level = stack->depth, at = 0; level--;) {
			unsigned roll = g_rand_int_range(random, 0, 32);

			stack->frames[level] = frames->pdata[at];
			at = (at * 4 + 1 + (roll < 3 ? roll + 1 : 0)) % functions;
		}
		event.stack = stack;
		emit(&event);
		stack_unref(stack);
	}
}

static void end(uint64_t time, char **field)
{
	struct event event = event_of(EVENT_END, time, "0");

	event.end.reason = "the script ended";
	emit(&event);
}

static const struct {
	const char *name;
	void (*run)(uint64_t time, char **field);
} verbs[] = {
	{ "start", start },       /* ARGUMENT... */
	{ "sampling", sampling }, /* EVENT UNIT */
	{ "process", process },   /* PID COMM ARGUMENT... */
	{ "outsider", outsider }, /* the same */
	{ "exec", exec },         /* the same */
	{ "handler", handler },   /* PID SIGNO MODULE FUNCTION */
	{ "signals", signals },   /* COUNT SPACING PID SIGNO SENDER (0: a timer) */
	{ "exit", death },        /* PID SIGNO */
	{ "loss", loss },         /* COUNT */
	{ "samples", samples },   /* COUNT PID TID THREAD END [MODULE FUNCTION]..., from the root */
	{ "crowd", crowd },       /* COUNT PID TID THREAD FUNCTIONS */
	{ "end", end },
};

static void line_run(const char *line)
{
	g_auto(GStrv) fields = g_strsplit(line, "\t", -1);

	for (char **field = fields; *field; field++) {
		g_autofree char *escaped = *field;

		*field = g_strcompress(escaped);
	}
	for (size_t at = 0; at < G_N_ELEMENTS(verbs); at++) {
		if (!g_strcmp0(fields[0], verbs[at].name)) {
			verbs[at].run(ORIGIN + number(fields[1]) * NS_PER_US, fields + 2);
			return;
		}
	}
	g_error("unknown verb: %s", line);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *line = NULL;
	size_t size = 0;

	identities = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)identity_unref);
	writer = writer_open(&(struct writer_options){ .path = argv[1] }, &error);
	while (writer && getline(&line, &size, stdin) > 0)
		line_run(g_strdelimit(line, "\n", '\0'));
	if (!writer || !writer_close(writer, &error))
		g_error("%s", error->message);
	return 0;
}
