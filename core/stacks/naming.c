/* Turns raw frames into named ones. May run on a thread of its own. */
#include "core/stacks/space.h"

static const struct frame *generated_frame(struct image *image, uint64_t offset)
{
	uint64_t address = offset & ~MARKS;
	const char *function = offset & MARK_SIGNAL_FRAME ? FUNCTION_SIGNAL_FRAME
							  : perf_map_find(image->perf_map, address);
	/* A JVM writes its map as it exits, so a report must be able to look there. */
	const char *path = function ? NULL : perf_map_path(image->perf_map);

	return frame_intern(module_intern(path ?: MODULE_JIT, NULL), address, function);
}

static const struct frame *file_frame(struct images *images, struct image *image, uint64_t offset)
{
	uint64_t address = offset & ~MARKS;
	const char *function =
		offset & MARK_SIGNAL_FRAME ? string_intern(FUNCTION_SIGNAL_FRAME) : NULL;

	/* Without a build id, so that nobody later takes the offset for an address in that build.
	 */
	if (offset & MARK_FILE_OFFSET)
		return frame_intern(module_intern(image->clues.path, NULL), address, function);

	uint64_t start = 0;

	if (!function && image_names(images, image) &&
	    !(function = function_names_find(image->names, address)))
		start = function_names_start(image->names, address);
	if (!image->module)
		image->module = module_intern(image->clues.path, image->clues.build_id);
	return frame_intern_like((struct frame){ image->module, address, function,
						 .inside = start ? 1 + address - start : 0 });
}

/* The caller holds the image's lock. */
static const struct frame *image_frame(struct images *images, struct image *image, uint64_t offset)
{
	if (image->kind == IMAGE_JIT)
		return generated_frame(image, offset);

	const struct frame *frame = (void *)number_map_get(&image->frames, offset);

	if (frame)
		return frame;
	if (image->kind == IMAGE_KERNEL) {
		image->module = image->module ?: module_intern(MODULE_KERNEL, NULL);
		frame = frame_intern_like((struct frame){
			image->module, offset, kernel_function(&images->kernel, offset) });
	} else if (image->kind == IMAGE_UNKNOWN) {
		frame = frame_intern(module_intern(MODULE_UNKNOWN, NULL), offset, NULL);
	} else {
		frame = file_frame(images, image, offset);
	}
	number_map_set(&image->frames, offset, (uintptr_t)frame);
	return frame;
}

bool raw_frame_lacks_binary(const struct raw_frame *frame)
{
	return frame->image->kind == IMAGE_FILE && frame->offset & MARK_FILE_OFFSET;
}

void raw_frames_name(struct spaces *spaces, const struct raw_frame *frames, uint32_t count,
		     const struct frame **named)
{
	for (uint32_t i = 0; i < count;) {
		struct image *image = frames[i].image;
		uint32_t end = i;

		g_mutex_lock(&image->lock);
		for (; end < count && frames[end].image == image; end++)
			number_map_prefetch(&image->frames, frames[end].offset);
		for (; i < end; i++) {
			named[i] = image_frame(&spaces->images, image, frames[i].offset);
			__builtin_prefetch(named[i]);
		}
		g_mutex_unlock(&image->lock);
	}
}

const struct stack *raw_stack_name(struct spaces *spaces, const struct raw_frame *frames,
				   uint32_t depth, enum stack_end end)
{
	struct stack *stack = stack_new(depth, end);

	raw_frames_name(spaces, frames, depth, stack->frames);
	return stack;
}

const struct stack *spaces_stack(struct spaces *spaces, pid_t pid, const struct unwind_input *input)
{
	struct raw_stack raw;

	spaces_unwind(spaces, pid, input, &raw);
	return raw_stack_name(spaces, raw.frames, raw.depth, raw.end);
}

const struct frame *spaces_frame(struct spaces *spaces, pid_t pid, uint64_t address)
{
	const struct region *region = space_region(spaces, space_find(spaces, pid), address);

	if (!region)
		return NULL;

	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&region->owner->lock);

	return image_frame(&spaces->images, region->owner, address + region->bias);
}
