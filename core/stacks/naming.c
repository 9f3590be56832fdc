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
	const char *function = offset & MARK_SIGNAL_FRAME ? FUNCTION_SIGNAL_FRAME : NULL;

	/* Without a build id, so that nobody later takes the offset for an address in that build.
	 */
	if (offset & MARK_FILE_OFFSET)
		return frame_intern(module_intern(image->clues.path, NULL), address, function);
	if (!function && image_names(images, image))
		function = function_names_find(image->names, address);
	if (!image->module)
		image->module = module_intern(image->clues.path, image->clues.build_id);
	return frame_intern(image->module, address, function);
}

/* The caller holds the image's lock. */
static const struct frame *image_frame(struct images *images, struct image *image, uint64_t offset)
{
	if (image->kind == IMAGE_JIT)
		return generated_frame(image, offset);

	const struct frame *frame = (void *)number_map_get(&image->frames, offset);

	if (frame)
		return frame;
	if (image->kind == IMAGE_KERNEL)
		frame = frame_intern(module_intern(MODULE_KERNEL, NULL), offset,
				     kernel_function(&images->kernel, offset));
	else if (image->kind == IMAGE_UNKNOWN)
		frame = frame_intern(module_intern(MODULE_UNKNOWN, NULL), offset, NULL);
	else
		frame = file_frame(images, image, offset);
	number_map_set(&image->frames, offset, (uintptr_t)frame);
	return frame;
}

bool raw_frame_lacks_binary(const struct raw_frame *frame)
{
	return frame->image->kind == IMAGE_FILE && frame->offset & MARK_FILE_OFFSET;
}

const struct stack *raw_stack_name(struct spaces *spaces, const struct raw_frame *frames,
				   uint32_t depth, enum stack_end end)
{
	struct stack *stack = stack_new(depth, end);

	for (uint32_t i = 0; i < depth;) {
		struct image *image = frames[i].image;

		g_mutex_lock(&image->lock);
		for (; i < depth && frames[i].image == image; i++)
			stack->frames[i] = image_frame(&spaces->images, image, frames[i].offset);
		g_mutex_unlock(&image->lock);
	}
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

	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&region->owner->lock);

	return image_frame(&spaces->images, region->owner, address + region->bias);
}
