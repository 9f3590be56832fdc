/* Frames, stacks and identities as text and as JSON. */
#include "reports/event_text.h"

#include <inttypes.h>

char *frame_describe(const struct frame *frame)
{
	g_autofree char *text = frame->function ? g_strdup_printf("%s (%s)", frame->function,
								  module_name(frame->module))
						: g_strdup(frame_name(frame));

	return text_printable(text);
}

static bool frame_is_wrapper(const struct frame *frame)
{
	static const char *const libraries[] = { "libc.so",      "libc-2.",   "libpthread",
						 "librt.so",     "librt-",    "ld-musl",
						 "libstdc++.so", MODULE_VDSO, MODULE_KERNEL };

	for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
		if (g_str_has_prefix(module_name(frame->module), libraries[i]))
			return true;
	return false;
}

/* What runs before main says nothing about anyone. */
static bool frame_is_start(const struct frame *frame)
{
	return frame_is_wrapper(frame) || !g_strcmp0(frame->function, "_start");
}

uint32_t stack_caller_index(const struct stack *stack)
{
	for (uint32_t i = 0; i < stack->depth && !frame_is_signal_frame(stack->frames[i]); i++) {
		/* A stack of nothing but the C library ends in the program's entry point. */
		if (stack->end == STACK_COMPLETE && i == stack->depth - 1)
			break;
		if (!frame_is_wrapper(stack->frames[i]))
			return i;
	}
	return 0;
}

char *stack_describe(const struct stack *stack, unsigned limit)
{
	if (!stack || !stack->depth)
		return g_strdup("");

	uint32_t first = stack_caller_index(stack), end = stack->depth;
	g_autofree char *innermost = frame_describe(stack->frames[first]);
	GString *text = g_string_new(innermost);

	if (stack->end == STACK_COMPLETE && end > first + 1)
		end--;
	while (stack->end == STACK_COMPLETE && end > first + 1 &&
	       frame_is_start(stack->frames[end - 1]))
		end--;
	for (uint32_t i = first + 1; i < end && i - first < limit; i++) {
		g_autofree char *name = text_printable(frame_name(stack->frames[i]));

		g_string_append_printf(text, " ← %s", name);
	}
	return g_string_free(text, false);
}

char *identity_describe(const struct identity *identity)
{
	if (!identity)
		return g_strdup("an unknown process");

	g_autofree char *name = text_printable(identity->comm ?: "a process");

	if (!identity->pid)
		return g_strdup_printf("%s (outside this pid namespace)", name);
	return g_strdup_printf("%s (pid %d)", name, identity->pid);
}

static json_t *uid_json(uid_t uid)
{
	return uid == UID_UNKNOWN ? json_null() : json_integer(uid);
}

static json_t *pid_json(pid_t pid)
{
	return pid ? json_integer(pid) : json_null();
}

static json_t *process_json(const struct identity *identity, bool with_arguments)
{
	return json_pack("{s:o, s:o, s:o, s:o, s:o}", "pid", pid_json(identity->pid), "comm",
			 text_json(identity->comm), "exe", text_json(identity->exe), "cmdline",
			 text_list_json(with_arguments ? identity->cmdline : NULL), "uid",
			 uid_json(identity->uid));
}

json_t *identity_json(const struct identity *identity, bool with_arguments)
{
	if (!identity)
		return json_null();

	json_t *object = process_json(identity, with_arguments);
	json_t *ancestors = json_array();

	for (const struct identity *at = identity->parent; at; at = at->parent)
		json_array_append_new(ancestors, process_json(at, with_arguments));
	json_object_set_new(object, "login_uid", uid_json(identity->login_uid));
	if (identity->user)
		json_object_set_new(object, "user", text_json(identity->user));
	if (identity->login_user)
		json_object_set_new(object, "login_user", text_json(identity->login_user));
	json_object_set_new(object, "cgroup", text_json(identity->cgroup));
	json_object_set_new(object, "inner_pid", pid_json(identity->inner_pid));
	json_object_set_new(object, "ancestors", ancestors);
	return object;
}

json_t *frame_json(const struct frame *frame)
{
	if (!frame)
		return json_null();
	return json_pack("{s:o, s:o, s:o}", "function", text_json(frame->function), "module",
			 text_json(frame->module->path), "offset",
			 json_sprintf("0x%" PRIx64, frame->offset));
}

json_t *stack_json(const struct stack *stack)
{
	json_t *frames = stack ? json_array() : json_null();

	for (uint32_t i = 0; stack && i < stack->depth; i++)
		json_array_append_new(frames, frame_json(stack->frames[i]));
	return frames;
}
