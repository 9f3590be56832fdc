/* libbpf relocates each program and hands it over; what it then loads itself is an empty one. */
#include "probes/bpf/hooks.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>

#define SECTION "hook/"
#define HOOKS_MAX 8
#define LOG_BYTES (16U << 20)

/* The kernel offers its tracing helpers only to programs that say this. */
#define LICENCE "Dual BSD/GPL"

static const struct bpf_insn nothing[] = { { BPF_ALU64 | BPF_MOV | BPF_K },
					   { BPF_JMP | BPF_EXIT } };

struct hook {
	const char *name;
	struct bpf_insn *instructions;
	size_t count;
	struct bpf_prog_load_opts options;
	GThread *verifier;
	int program; /* or a negative errno */
	int link;
};

struct hooks {
	const struct btf *kernel;
	int handler;
	struct hook all[HOOKS_MAX];
	size_t count;
};

int hook_try(void)
{
	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, LICENCE, nothing,
			     G_N_ELEMENTS(nothing), NULL);
}

static void *hook_verify(void *context)
{
	struct hook *hook = context;
	g_autofree char *log = getenv("SIGWATCH_DEBUG") ? g_malloc0(LOG_BYTES) : NULL;

	hook->options.log_level = 0;
	hook->options.log_buf = log;
	hook->options.log_size = log ? LOG_BYTES : 0;
	hook->program = bpf_prog_load(BPF_PROG_TYPE_TRACING, hook->name, LICENCE,
				      hook->instructions, hook->count, &hook->options);
	if (hook->program < 0 && log)
		fprintf(stderr, "%s:\n%s", hook->name, log);
	return NULL;
}

static int hook_take(struct bpf_program *program, struct bpf_prog_load_opts *options, long context)
{
	struct hooks *hooks = GSIZE_TO_POINTER(context);
	g_autofree char *type = g_strconcat(
		"btf_trace_", bpf_program__section_name(program) + strlen(SECTION), NULL);
	int tracepoint = btf__find_by_name_kind(hooks->kernel, type, BTF_KIND_TYPEDEF);
	size_t count = bpf_program__insn_cnt(program);

	if (tracepoint < 0 || hooks->count == HOOKS_MAX)
		return -ENOENT;

	struct hook *hook = &hooks->all[hooks->count++];

	*hook = (struct hook){ bpf_program__name(program),
			       g_memdup2(bpf_program__insns(program), count * sizeof(*nothing)),
			       count, *options, .link = -1 };
	hook->options.expected_attach_type = BPF_TRACE_RAW_TP;
	hook->options.attach_btf_id = tracepoint;
	hook->verifier = g_thread_try_new("verifier", hook_verify, hook, NULL);
	if (!hook->verifier)
		hook_verify(hook);
	*options = (struct bpf_prog_load_opts){ .sz = sizeof(*options) };
	return bpf_program__set_insns(program, (struct bpf_insn *)nothing, G_N_ELEMENTS(nothing));
}

struct hooks *hooks_new(const struct btf *kernel)
{
	struct hooks *hooks = g_new0(struct hooks, 1);
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .cookie = (long)hooks,
		    .prog_prepare_load_fn = hook_take);

	hooks->kernel = kernel;
	hooks->handler =
		libbpf_register_prog_handler(SECTION, BPF_PROG_TYPE_RAW_TRACEPOINT, 0, &options);
	return hooks;
}

bool hooks_await(struct hooks *hooks)
{
	int code = 0;

	for (struct hook *hook = hooks->all; hook < hooks->all + hooks->count; hook++) {
		if (hook->verifier)
			g_thread_join(hook->verifier);
		g_free(hook->instructions);
		code = hook->program < 0 ? -hook->program : code;
	}
	libbpf_unregister_prog_handler(hooks->handler);
	errno = code ?: errno;
	return !code;
}

bool hooks_attach(struct hooks *hooks)
{
	for (struct hook *hook = hooks->all; hook < hooks->all + hooks->count; hook++) {
		hook->link = bpf_raw_tracepoint_open(NULL, hook->program);
		if (hook->link < 0)
			return false;
	}
	return true;
}

void hooks_detach(struct hooks *hooks)
{
	for (size_t i = 0; i < hooks->count; i++)
		descriptor_close(&hooks->all[i].link);
}

uint64_t hooks_misses(const struct hooks *hooks)
{
	uint64_t misses = 0;

	for (size_t i = 0; i < hooks->count; i++) {
		struct bpf_prog_info facts = { 0 };
		uint32_t size = sizeof(facts);

		if (!bpf_obj_get_info_by_fd(hooks->all[i].program, &facts, &size))
			misses += facts.recursion_misses;
	}
	return misses;
}

void hooks_free(struct hooks *hooks)
{
	if (!hooks)
		return;
	hooks_detach(hooks);
	for (size_t i = 0; i < hooks->count; i++)
		descriptor_close(&hooks->all[i].program);
	g_free(hooks);
}
