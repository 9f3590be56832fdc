/* The interned modules and frames, and the stacks made of them. */
#include "core/stack.h"

#include "core/number_map.h"

#include <inttypes.h>

#define FRAMES_AT_ONCE 1024

static GMutex intern_lock;
static GHashTable *modules;
static struct number_map frames; /* by hash, or after a collision by the next free number */

static guint module_hash(gconstpointer key)
{
	return g_direct_hash(((const struct module *)key)->path);
}

static gboolean module_equal(gconstpointer left, gconstpointer right)
{
	const struct module *a = left, *b = right;

	return a->path == b->path && a->build_id == b->build_id;
}

const struct module *module_intern(const char *path, const char *build_id)
{
	struct module key = { string_intern(path ?: MODULE_UNKNOWN), string_intern(build_id) };
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&intern_lock);

	if (!modules)
		modules = g_hash_table_new(module_hash, module_equal);
	if (!g_hash_table_contains(modules, &key))
		g_hash_table_add(modules, g_memdup2(&key, sizeof(key)));
	return g_hash_table_lookup(modules, &key);
}

const struct frame *frame_intern(const struct module *module, uint64_t offset, const char *function)
{
	return frame_intern_like((struct frame){ module, offset, string_intern(function) });
}

const struct frame *frame_intern_like(struct frame like)
{
	static struct frame *block;
	uint64_t key = like.offset + (uintptr_t)like.module * 0x9e3779b1 +
		       (uintptr_t)like.function * 0x85ebca6b;
	struct frame *frame;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&intern_lock);

	for (; (frame = (struct frame *)number_map_get(&frames, key)); key++)
		if (frame->module == like.module && frame->offset == like.offset &&
		    frame->function == like.function)
			return frame;
	if (!block || frames.count % FRAMES_AT_ONCE == 0)
		block = g_new(struct frame, FRAMES_AT_ONCE);
	frame = &block[frames.count % FRAMES_AT_ONCE];
	like.number = frames.count;
	*frame = like;
	number_map_set(&frames, key, (uintptr_t)frame);
	return frame;
}

const char *module_name(const struct module *module)
{
	const char *slash = strrchr(module->path, '/');

	return slash ? slash + 1 : module->path;
}

const char *frame_name(const struct frame *frame)
{
	if (frame->function)
		return frame->function;

	g_autofree char *name =
		g_strdup_printf("%s+0x%" PRIx64, module_name(frame->module), frame->offset);
	return string_intern(name);
}

bool frame_is_signal_frame(const struct frame *frame)
{
	return !g_strcmp0(frame->function, FUNCTION_SIGNAL_FRAME);
}

struct stack *stack_new(uint32_t depth, enum stack_end end)
{
	struct stack *stack = g_atomic_rc_box_alloc(sizeof(*stack) + depth * sizeof(void *));

	stack->end = end;
	stack->depth = depth;
	return stack;
}

const struct stack *stack_ref(const struct stack *stack)
{
	return stack ? g_atomic_rc_box_acquire((void *)stack) : NULL;
}

void stack_unref(const struct stack *stack)
{
	if (stack)
		g_atomic_rc_box_release((void *)stack);
}

const char *stack_end_name(enum stack_end end)
{
	static const char *const names[STACK_END_COUNT] = {
		[STACK_COMPLETE] = "complete",
		[STACK_COPY_ENDED] = "copy-ended",
		[STACK_NO_RULES] = "no-unwind-information",
		[STACK_BAD_FRAME] = "bad-frame",
		[STACK_TOO_DEEP] = "too-deep",
		[STACK_NOT_CAPTURED] = "not-captured",
	};

	return end < STACK_END_COUNT ? names[end] : "unknown";
}
